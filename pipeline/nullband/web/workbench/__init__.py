"""`nullband workbench`: paste pairs on a loopback page, and get the panel."""

from collections.abc import Callable, Mapping
from typing import Any

from nullband.assessment import assess_example, assess_pairs
from nullband.core.errors import NullbandError, require
from nullband.core.rows import Row
from nullband.core.values import parse_number
from nullband.report.pages import page
from nullband.stats.examples import TITLES
from nullband.tables import parse_table
from nullband.tables.pairs import read_pairs
from nullband.web.loopback import serve


def serve_workbench(*, port: int, ready: Callable[[str], None]) -> None:
    html = page("workbench.html", __package__, title="Workbench", examples=TITLES)
    serve(html, {"panel": _panel}, port=port, ready=ready)


def _panel(body: bytes, query: Mapping[str, str]) -> Row:
    """The query has the options of `nullband check`."""
    given = {key: value.strip() for key, value in query.items() if value.strip()}
    options: dict[str, Any] = {
        k: _share(k, given[k]) for k in ("tolerance", "target") if k in given
    }
    options |= {"still_labelling": "still-labelling" in given, "cutoff_method": "walk"}
    if example := given.get("example"):
        require(example in TITLES, "There is no such example.")
        return {"panel": assess_example(example, **options).to_html()}
    name = given.get("name", "The pasted text")
    named = [
        given[key]
        for key in ("probability", "outcome", "group", "weight", "cluster")
        if key in given
    ]
    pairs = read_pairs(
        parse_table(body, name, named),
        probability=given.get("probability"),
        outcome=given.get("outcome"),
        groups=[given["group"]] if "group" in given else [],
        weight=given.get("weight"),
        cluster=given.get("cluster"),
        true=given.get("true"),
        classifier=True,
        percent="percent" in given,
        skip_invalid="skip-invalid" in given,
        sampled_at_random="sampled-at-random" in given,
    )
    options["kind"] = given.get("kind", "truth")
    return {"panel": assess_pairs(pairs, name, **options).to_html()}


def _share(name: str, typed: str) -> float:
    if (number := parse_number(typed)) is None:
        raise NullbandError(f"{name} must be a number between 0 and 1.")
    return number[0] / 100 if number[1] else number[0]
