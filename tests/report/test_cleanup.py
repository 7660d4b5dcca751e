"""A "no" is a fault to clean up only in a study that says so."""

import pytest

from nullband.results import pages
from tests.support.outputs import summary


@pytest.mark.parametrize("sections", [{}, {"cleanup": {}}], ids=["not asked", "asked"])
def test_the_cleanup_list_is_shown_only_where_the_study_asks(project, sections):
    project.fill(20, models={}, **sections).run()
    pages.draw(project.study, "first")
    folder = project.study.reports("first")
    shown = [
        "cleanup list" in (folder / pages.PANEL).read_text("utf-8"),
        "cleanup list" in summary(project),
        (folder / "cleanup.xlsx").exists(),
    ]
    assert shown == [bool(sections)] * 3
    assert len(project.table("cleanup")) == sum(row["label"] == "no" for row in project.rows)
