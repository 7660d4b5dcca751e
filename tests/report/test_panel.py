import re

import pytest
from jinja2 import UndefinedError

from nullband import assess
from nullband.report.pages import index_page
from nullband.stages import charts, warehouse
from tests.support import plain
from tests.support.browsers import every_browser
from tests.support.studies import generated
from tests.support.vendor import hinted, truth_reply

MARKUP = '</script><img src=x onerror="alert(1)">'


def load(page, path):
    if page.engine != "chromium":  # The others do not tell of requests for files.
        return page.goto(path.as_uri())
    requests = []
    page.context.set_offline(True)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert requests == [path.as_uri()]


def shown(page, name):
    return page.locator(f'[data-show="{name}"]').first.text_content()


@pytest.mark.slow
@every_browser
def test_a_panel_of_pairs_works_offline_and_on_a_phone(page, tmp_path):
    p, y = plain.pairs(1202, slope=0.7)
    (path := tmp_path / "panel.html").write_text(assess(p, y).to_html(), "utf-8")
    load(page, path)
    page.locator("[name=upper]").fill("68")
    assert shown(page, "accept-n") == f"{(p >= 0.68).sum():,}"
    for chart in page.locator("svg").all():
        assert len(chart.locator("..").get_attribute("aria-label")) > 30
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.slow
@every_browser
def test_markup_stays_text_wherever_users_can_put_it(project, page):
    options = [MARKUP, "b"]
    rows = [
        row
        | {
            "id": f"{MARKUP}{i}",
            "team": MARKUP,
            "label": options[i % 2],
            f"p_{MARKUP}": 0.7,
            "p_b": 0.3,
        }
        for i, row in enumerate(generated(60))
    ]
    project.fill(
        rows,
        corpus={"path": "cases.csv", "groups": ["team"]},
        question={"type": "choice", "text": MARKUP, "options": options},
        models={MARKUP: {"kind": "recorded", "file": "cases.csv", "model": MARKUP}},
        rounds={"first": {"labels": "cases.csv", "ruler": MARKUP, "labeller": MARKUP}},
    ).run()
    project.run(steps=[charts.charts, warehouse.warehouse])
    for path in ("index.html", "first/panel.html"):
        load(page, project.root / "warehouse/reports" / path)
        assert page.locator("img").count() == 0
        assert MARKUP in page.locator("main").text_content()
    assert shown(page, "kept") == "60"
    assert {path.parent.name for path in project.root.rglob("*.svg")} == {"first"}


@pytest.mark.slow
def test_the_page_stays_small_at_a_million_cases():
    assert len(assess(*plain.pairs(1_000_000, decimals=3)).to_html().encode()) < 500_000


@pytest.mark.slow
@pytest.mark.parametrize(("n", "slope"), [(1, 1), (400, 1), (900, 0), (3000, 0.5), (8000, 1)])
def test_nothing_is_called_good_or_calibrated(n, slope):
    found = assess(*plain.pairs(n, slope=slope))
    assert not re.search(r"\b(good|calibrated)\b", repr(found) + found._repr_html_(), re.I)
    assert found._repr_html_().startswith("<iframe")


def test_an_anonymised_report_names_no_vendor_model_version_or_case(project, vendor, nullband):
    vendor.reply = lambda request: truth_reply(hinted(request), "oracle-9.9.9")
    rows = [row | {"id": f"ticket-{i}", "team": "payroll"} for i, row in enumerate(generated(80))]
    project.fill(
        rows,
        corpus={"path": "cases.csv", "groups": ["team"]},
        question={"text": "Can Acme see https://acme.example/x?"},
        models={"acme": vendor.entry(model="oracle-latest"), "rival": vendor.entry()},
        rounds={"first": {"labels": "cases.csv", "labeller": "someone-known"}},
    ).run()
    told = nullband(
        "report", "first", "--anonymise", "--out", project.root / "out.html", study=project
    )
    assert "terms" in told.err
    for text in (
        (project.root / name).read_text("utf-8").lower() for name in ("out.html", "out.md")
    ):
        secrets = "acme oracle 9.9.9 jev rival systemone 127.0 http ticket- payroll someone- aaaa"
        assert [word for word in secrets.split() if word in text] == []
        assert f"{project.table('verdicts')[0]['ece']:.3f}" in text


def test_a_page_fails_on_a_column_that_its_row_lacks():
    verdict = assess([0.2, 0.9], [0, 1]).to_dict() | {"model": "m", "served_model": "m-1"}
    tables = {"rounds": [{"sealed": 2, "draw": "random"}], "verdicts": [verdict]}
    assert "m (m-1)" in index_page({"first": tables})
    verdict["modle"] = verdict.pop("model")
    with pytest.raises(UndefinedError, match="model"):
        index_page({"first": tables})
