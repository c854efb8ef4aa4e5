"""The base class of every component's typed settings."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from bench.errors import UserError, unknown


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], section: str) -> Self:
        """Validate one table of bench.toml, wording any fault for the user."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            # A misspelt key also leaves the right one missing; the misspelling is the cause.
            fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
            key = ".".join(map(str, fault["loc"]))
            if fault["type"] == "extra_forbidden":
                raise unknown(f"setting of {section}:", key, cls._keys()) from None
            given = "" if isinstance(fault["input"], dict) else f", not {fault['input']!r}"
            raise UserError(f"Setting {section}.{key}: {fault['msg']}{given}.") from None

    @classmethod
    def _keys(cls) -> Iterator[str]:
        for name, field in cls.model_fields.items():
            if isinstance(field.annotation, type) and issubclass(field.annotation, Config):
                yield from (f"{name}.{inner}" for inner in field.annotation._keys())
            else:
                yield name


def flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def differences(table: Mapping[str, Any], base: Mapping[str, Any]) -> dict[str, Any]:
    """The dotted keys of `table` whose values are not those of `base`."""
    before = flatten(base)
    return {key: value for key, value in flatten(table).items() if key not in before or before[key] != value}
