"""The index that is kept up label by label, against one that is worked out afresh."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nullband.ledger.index import index_of


@pytest.mark.slow
def test_patching_the_index_gives_what_building_it_gives(project):
    project.fill(6, rounds={"first": {}}).seal()
    round_ = project.round()
    steps = [("c0", "true"), ("c1", None), ("c1", "true"), ("c2", "false"), ("c2", "true")]
    for case, label in [*steps, ("run", None), ("c3", "true"), ("c0", "false")]:
        if case == "run":
            project.run()
            continue
        with round_.writing() as entry:
            round_.freeze_question(entry)
            if label:
                entry.seal(pl.DataFrame({"case_id": [case], "label": [label]}), source="page")
            else:
                entry.record("skip", case=case, reason="Unclear.")
        logs, index = round_.state.parts()
        assert_frame_equal(index.drop("position"), index_of(logs))
        assert round_.state.cases("label", ids=[case]).rows() == [(case, label)]
