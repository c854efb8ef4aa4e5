"""Tables as text, Markdown, CSV, JSON and LaTeX. Whatever users named things stays text in each."""

import json
import re
import textwrap
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial

from bench.tables.table import Cell, Number, Table
from bench.tables.uncertainty import ANCHOR
from bench.tabular import to_csv

FORMATS = ("text", "markdown", "csv", "json", "latex")

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after a row's end, these would be its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "†": r"\dag{}",
}
_PDFLATEX_KNOWS = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿŒœčšžł–—‘’“”…×£°€"
_GREEK = "αβγδεζηθικλμνξπρστυφχψω"
_WIDE_CELL = 40  # characters; longer cells wrap
_FILL = "To fill the empty cells:"


def render(tables: Sequence[Table], form: str) -> str:
    if form == "json":
        return json.dumps([row for table in tables for row in table.rows], indent=2, ensure_ascii=False)
    writer = {"text": _text, "markdown": _markdown, "csv": _csv, "latex": _latex}[form]
    return "\n\n".join(map(writer, tables))


def _text(table: Table) -> str:
    short = ["pub." if title == "published" else title for title in table.header]
    commands = [_FILL, *(f"  {command}" for command in table.commands)] if table.commands else []
    grid = _grid(table, short, "simple", partial(textwrap.fill, width=_WIDE_CELL))
    return "\n".join([table.caption, "", grid, "", *table.notes, *commands])


def _markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_|<>\[\]&$~]", r"\\\g<0>", " ".join(text.split()))

    notes = [f"- {escape(note)}" for note in table.notes]
    commands = ["", _FILL, "", *(f"    {command}" for command in table.commands)] if table.commands else []
    return "\n".join(
        [
            f"**{escape(table.caption)}**",
            "",
            _grid(table, table.header, "pipe", escape),
            "",
            *notes,
            *commands,
        ]
    )


def _csv(table: Table) -> str:
    header = [
        f"{table.header[place - 1]} (published)" if title == "published" else title
        for place, title in enumerate(table.header)
    ]
    cells = _lines(table)
    uncertain = [
        place for place in range(len(header)) if any(any(_uncertainty(line[place])) for line in cells)
    ]
    extra = [f"{header[place]} ({part})" for place in uncertain for part in ("low", "high", "spread", "p")]
    rows = [
        [
            *(cell.value if isinstance(cell, Number) else cell.removesuffix(ANCHOR) for cell in line),
            source,
            *(part for place in uncertain for part in _uncertainty(line[place])),
        ]
        for source, lines in table.blocks
        for line in lines
    ]
    return to_csv([[*header, "Conditions", *extra], *rows]).rstrip("\n")


def _uncertainty(cell: Cell) -> list[float | None]:
    return [*(cell.interval or (None, None)), cell.spread, cell.p] if isinstance(cell, Number) else [None] * 4


def _latex(table: Table) -> str:
    def escape(text: Cell) -> str:
        letters = unicodedata.normalize("NFC", " ".join(str(text).split()))
        return "".join(map(_latex_character, letters)).replace("--", "-{}-")

    def line(cells: Sequence[Cell]) -> str:
        return " & ".join(map(escape, cells)) + r" \\"

    columns = [
        "r"
        if is_number
        else "p{4cm}"
        if any(len(str(cells[place])) > _WIDE_CELL for cells in _lines(table))
        else "l"
        for place, is_number in enumerate(numeric_columns(table))
    ]
    short = ["pub." if title == "published" else title for title in table.header]
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,graphicx}",
            *(f"% To fill empty cells: {' '.join(command.split())}" for command in table.commands),
            r"\begin{table*}",
            r"\centering",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join(columns)}}}",
            r"\toprule",
            line(short),
            *(text for _, lines in table.blocks for text in [r"\midrule", *map(line, lines)]),
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\caption{{{escape(' '.join([f'{table.caption}.', *table.notes]))}}}",
            r"\end{table*}",
        ]
    )


def _latex_character(character: str) -> str:
    """pdflatex stops at most of Unicode, so it gets such a character's number; XeLaTeX gets the character."""
    if character in _LATEX or " " <= character <= "~" or character in _PDFLATEX_KNOWS:
        return _LATEX.get(character, character)
    if character in _GREEK:
        return f"$\\{unicodedata.name(character).split()[-1].lower().replace('lamda', 'lambda')}$"
    number = f"U+{ord(character):04X}"
    return rf"\ifdefined\Umathchar {character}\else {number}\fi{{}}" if character.isprintable() else number


def _grid(table: Table, header: list[str], style: str, write: Callable[[str], str]) -> str:
    from tabulate import tabulate

    lines = [[write(str(cell)) for cell in line] for line in _lines(table)]
    if not lines:
        return "Nothing is measured yet."
    sides = ["right" if is_number else "left" for is_number in numeric_columns(table)]
    return tabulate(lines, list(map(write, header)), style, colalign=sides, disable_numparse=True)


def _lines(table: Table) -> list[list[Cell]]:
    return [line for _, lines in table.blocks for line in lines]


def numeric_columns(table: Table) -> list[bool]:
    return [
        any(isinstance(line[place], Number) for line in _lines(table)) for place in range(len(table.header))
    ]
