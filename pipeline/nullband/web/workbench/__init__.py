"""`nullband workbench`: paste pairs on a page, and get the panel and the policy."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from nullband.certification.content import policy_text
from nullband.core.errors import require
from nullband.core.rows import Row
from nullband.inputs.columns.pairs import Pairs
from nullband.inputs.tables import parse_table
from nullband.report.pages import page
from nullband.results.pairs import Assessment, assess_example, assess_pairs, page_of, policy_of
from nullband.stats.calibration.examples import TITLES
from nullband.web.acting import PageCall
from nullband.web.workbench.form import Form

_OPENING = 30
"""Pairs that start with this many of the same are taken for the same sample, perhaps grown."""
_MOST_COLUMNS = 500
_DOWNLOAD = "Download the policy from the workbench. It is a file with these cutoffs."
_GENERATED = "Measure your own pairs. A generated example gives no policy."


class WorkbenchPage:
    """Counts the ways in which each sample was measured, since each is a chance to be lucky."""

    def __init__(self) -> None:
        self._ways: dict[int, set[object]] = defaultdict(set)

    def html(self, call: PageCall) -> str:
        return page("workbench.html", __package__, title="Workbench", examples=TITLES)

    def act(self, action: str, call: PageCall) -> Row:
        actions = {"panel": self.measure, "columns": _columns}
        require(action in actions, "The request is not one that the page sends.")
        return actions[action](call.body, call.query)

    def close(self) -> None:
        self._ways.clear()

    def measure(self, body: bytes, query: Mapping[str, str]) -> Row:
        form = Form(query)
        if example := form.get("example"):
            require(example in TITLES, "There is no such example.")
            return {"panel": page_of(assess_example(example, **form.options), _GENERATED)}
        pairs = form.pairs(body)
        result = assess_pairs(pairs, form.name, kind=form.kind, **form.options)
        caution = self._caution(form, pairs, result)
        result.notes[:0] = filter(None, [caution])
        certified = result.clearance == "certified"
        return {
            "panel": page_of(result, _DOWNLOAD),
            "policy": policy_text(policy_of(result)) if certified else None,
            "caution": caution,
        }

    def _caution(self, form: Form, pairs: Pairs, result: Assessment) -> str | None:
        # Without the outcomes, which are filled in as a file is labelled.
        ways = self._ways[hash(str(pairs.probabilities[:_OPENING]))]
        ways.add((form.test, None if result.still_labelling else result.n))
        if len(ways) == 1 or result.clearance != "certified":
            return None
        return (
            f"You have measured these pairs in {len(ways)} ways, and the bounds pay for one. If "
            "you chose these settings because they certify, confirm the policy on new labels."
        )


def _columns(body: bytes, query: Mapping[str, str]) -> Row:
    """What the pickers offer. A pattern names a column per option, by the start that they share."""
    table = parse_table(body, Form(query).name)
    names = [*table.columns, *table.paths()]
    starts = Counter(start[0] for name in names if (start := re.match(r".+[_.](?=.)", name)))
    return {
        "columns": names[:_MOST_COLUMNS],
        "patterns": [f"{start}{{option}}" for start, n in starts.items() if n > 1][:_MOST_COLUMNS],
    }
