"""A round and ready pairs are measured by the same code."""

import numpy as np
import pytest

from nullband import assess
from nullband.results.tables import MISTAKES_LISTED
from tests.support.outputs import flowing
from tests.support.studies import generated

QUICK = {"worlds": 100, "resamples": 100}


@pytest.mark.slow
def test_a_round_and_its_pairs_give_the_same_tables(project):
    rows = {row["id"]: row for row in generated(300)}
    project.fill(list(rows.values()), analysis=QUICK).run()
    drawn = [rows[row["case_id"]] for row in project.table("judgements")]
    found = assess([row["probability"] for row in drawn], [row["label"] for row in drawn], **QUICK)
    for row in found.tables["mistakes"]:
        row["case_id"] = drawn[int(row["case_id"].removeprefix("row ")) - 1]["id"]
    del found.tables["verdicts"][0]["labels_missing"]  # A round pays for its next look.
    for name in ("verdicts", "cutoffs", "bins", "baselines", "history", "mistakes"):
        assert found.tables[name]
        listed = project.table(name)[: MISTAKES_LISTED if name == "mistakes" else None]
        for own, stored in zip(found.tables[name], listed, strict=True):
            assert own == pytest.approx({column: stored[column] for column in own})


def test_pairs_warn_of_an_accepted_option_that_is_mostly_wrong():
    answers = np.r_[np.arange(580) % 2, np.full(20, 2)]
    labels = np.where(answers == 2, np.arange(600) % 2, answers)
    found = assess(0.01 + 0.97 * np.eye(3)[answers], labels, classes=[0, 1, 2], **QUICK)
    assert found.clearance == "certified"
    assert 'The option "2" is given alone, but right in only 0 of 20' in flowing(found)
