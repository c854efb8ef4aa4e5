import json
from pathlib import Path

import bench as api
from commands import bench, bench_json, refusal

ODD = "=1+1 </script><script>document.title='broken'</script><img src=x> 50% & $x_"


def test_with_no_records_it_says_what_to_run():
    assert "bench run" in refusal("report")


def test_the_browser_marks_misses_and_filters_by_them(page):
    result = bench_json(
        "run --system template --dataset demo --preset smoke --metrics aspect-acc,sentiment-acc,self-bleu-4"
    )
    scores = json.loads(Path(result["record"]).read_text())["models"][""]
    page.goto(Path(bench("report").strip()).resolve().as_uri())
    assert page.inner_text("#count") == "1–5 of 150 plans"
    aspects, sentiments = ("".join(scores[f"{facet}-acc"]["marks"][:5]) for facet in ("aspect", "sentiment"))
    expected = ["hit" if pair == ("1", "1") else "miss" for pair in zip(aspects, sentiments, strict=True)]
    assert page.locator(".hit, .miss").evaluate_all("cells => cells.map(cell => cell.className)") == expected
    page.check("#failures")
    counts = zip(scores["aspect-acc"]["counts"], scores["sentiment-acc"]["counts"], strict=True)
    failing = sum(min(aspect[0], sentiment[0]) < aspect[1] for aspect, sentiment in counts)
    page.click("#next")
    assert page.inner_text("#count") == f"6–10 of {failing} plans"
    assert page.locator("img").evaluate("image => image.naturalWidth") > 0
    assert page.locator("h2", has_text="ASRG, Table").count() == 6  # Table 6 quotes other systems


def test_names_and_reviews_stay_text(page):
    metrics = ["bleu-4", "aspect-acc", "sentiment-acc", "self-bleu-4"]
    api.score([ODD] * 150, dataset="demo", preset="smoke", name=ODD, metrics=metrics)
    page.goto(Path(bench("report").strip()).resolve().as_uri())
    assert page.title() == "bench report"
    assert page.locator(".scores td").get_by_text(ODD).count() == 2
    assert page.locator("#plans td", has_text="</script><script>").count() == 5
    sheets = Path(bench("human export --dataset demo --preset smoke --plans 1").strip())
    page.goto((sheets / "rate.html").resolve().as_uri())
    assert page.locator("blockquote", has_text="script").count() == 1
    assert page.locator("script").count() == 1
    assert ",'= 1 + 1" in (sheets / "reviews.csv").read_text("utf-8-sig").replace('"', "")
