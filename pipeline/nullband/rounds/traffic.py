"""A deployment's traffic, as its log has it: the random sample, and the other labelled cases.

Each id has one fixed draw. An automatic decision is audited if that falls in the audit share, and
every other decision goes to a person anyway. So all cases whose draw fell in the share reach a
person, whatever was decided for them, and they are a random sample of the traffic.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import orjson
import polars as pl

from nullband.core.document import Document, from_parts
from nullband.core.errors import NullbandError, require
from nullband.core.question import Question, audit_draw
from nullband.store.decision_log import Log
from nullband.store.log_file import log_path, open_log
from nullband.study.sections import build
from nullband.study.study import Study

# An id's later texts go to a person under any policy, and so does a case without a text. A gate's
# case has no model, and an earlier release did not queue it.
_CASES = """
SELECT d.case_id, d.row, day, audit_share, label, labeller, ambiguous, source, number NOT NULL,
    EXISTS (SELECT 1 FROM texts t WHERE t.row = d.row AND document NOT NULL)
FROM latest d WHERE (place NOT NULL OR model IS NULL) AND day >= ? AND d.row = (
    SELECT min(row) FROM decisions WHERE case_id = d.case_id AND content NOT NULL
) ORDER BY day, run, place
"""
_COLUMNS = {
    "case_id": pl.String,
    "row": pl.Int64,
    "day": pl.String,
    "share": pl.Float64,
    "label": pl.String,
    "labeller": pl.String,
    "ambiguous": pl.Int8,
    "via": pl.String,
    "handled": pl.Int8,
    "kept": pl.Int8,
}
_ALARM_DAY = """
SELECT max(day) FROM decisions JOIN labels l USING (row) WHERE place NOT NULL AND l.number <= (
    SELECT max(json_extract(detail, '$.through')) FROM events WHERE kind = 'seal' AND number < (
        SELECT max(number) FROM events
        WHERE kind = 'halt' AND json_extract(detail, '$.cause') = 'alarm'
    )
)
"""


class Stretch(NamedTuple):
    """The traffic that a round samples: from `first_day` on, thinned to one `share`.

    `since` is the day that the user asked for, if any.
    """

    deployment: str
    since: str | None
    first_day: str
    share: float


@dataclass(frozen=True)
class Traffic:
    """Of one question. It only reads the log."""

    study: Study
    deployment: str
    question_name: str

    def stretch(self, since: str | None) -> Stretch:
        """It begins on the day of the last alarm or later, as earlier traffic is outdated.

        It never includes a day of which a sampled text is gone.
        """
        with self._log() as log:
            alarm = log.value(_ALARM_DAY) or ""
            first = since or alarm
            require(
                first >= alarm,
                f'since is before the alarm of "{self.deployment}" on {alarm}, and what held until '
                "then holds no longer. Leave out since, and the round starts on that day.",
            )
            sampled = self._cases(log, first).filter(pl.col("draw") < pl.col("share"))
            gone = _last_day_with_a_gap(sampled)
            first_day, share = log.rows(
                "SELECT min(day), min(audit_share) FROM decisions "
                "WHERE day >= ? AND day > ? AND audit_share > 0",
                *(first, gone),
            ).fetchone()
        if gone and not first_day:
            raise NullbandError(
                f'The log of "{self.deployment}" lacks texts of its sample up to {gone}, and has '
                "no later day. A text is dropped keep_text_days after its label, and earlier "
                "releases kept too little of it. Label newer traffic, and run this again."
            )
        require(first_day, self.nothing_yet(first))
        return Stretch(self.deployment, since, first_day, share)

    def nothing_yet(self, first_day: str) -> str:
        when = f" from {first_day} on" if first_day else ""
        return (
            f'"{self.deployment}" has no labelled case in its random sample{when}. It needs '
            f"traffic, an audit share above 0, and labels: nullband label {self.deployment}"
        )

    def sample(self, stretch: Stretch) -> pl.DataFrame:
        """In the order of days, and of each run's queue. `due` marks those that a round may draw.

        They end at the last one that a person has handled, and before the day on which one came
        that still waits for the model. A day that has lost a text is left out with all before it,
        since the texts that were labelled first go first.
        """
        with self._log() as log:
            cases = self._cases(log, stretch.first_day)
            failing = log.rows("SELECT case_id, day FROM kept WHERE tries").fetchall()
        waits = [day for case, day in failing if self._draw(case) < stretch.share]
        cases = cases.filter(pl.col("draw") < stretch.share, pl.col("share") >= stretch.share)
        complete = pl.col("day") > _last_day_with_a_gap(cases)
        if waits:
            complete &= pl.col("day") < min(waits)
        reached = (pl.col("handled") & complete).cum_sum(reverse=True) > 0
        return cases.with_columns(due=complete & reached)

    def to_learn(self) -> pl.DataFrame:
        """The labelled cases that are in no sample, so that any round may test what they teach."""
        with self._log() as log:
            cases = self._cases(log, "")
        return cases.filter(pl.col("draw") >= pl.col("share"), "kept").drop_nulls("label")

    def documents(self, cases: pl.DataFrame) -> dict[str, Document]:
        """Of those cases that still have one."""
        found = {}
        with self._log() as log:
            for case, row in cases.select("case_id", "row").iter_rows():
                if stored := log.value("SELECT document FROM texts WHERE row = ?", row):
                    whole = orjson.loads(stored)
                    found[case] = from_parts(whole["read"], is_row=whole["is_row"])
        return found

    def question(self) -> Question | None:
        """What its labellers were asked, once it has begun."""
        with self._log() as log:
            period = log.last("period")
        return build(Question, period.detail["question"], "question") if period else None

    def labels_so_far(self) -> int:
        with self._log() as log:
            return log.value("SELECT max(number) FROM labels") or 0

    def _cases(self, log: Log, first_day: str) -> pl.DataFrame:
        cases = pl.DataFrame(list(map(tuple, log.rows(_CASES, first_day))), _COLUMNS, orient="row")
        return cases.with_columns(
            pl.col("ambiguous", "handled", "kept").cast(pl.Boolean),
            draw=pl.Series(list(map(self._draw, cases["case_id"])), dtype=pl.Float64),
        )

    def _draw(self, case: str) -> float:
        return audit_draw(self.question_name, case)

    @contextmanager
    def _log(self) -> Iterator[Log]:
        path = log_path(self.study.root, self.deployment, self.question_name)
        with open_log(path, create=False) as log:
            yield log


def _last_day_with_a_gap(cases: pl.DataFrame) -> str:
    return max(cases.filter(~pl.col("kept"))["day"], default="")
