"""The processes that draw, and what `nullband run` prints before they have."""

import os
import re
import subprocess
import sys

import pytest

from nullband.core.files import locked
from nullband.report import painter
from nullband.report.panel import panel_and_files
from nullband.results.pages import round_tables

pytestmark = pytest.mark.slow


@pytest.fixture
def panels(project):
    project.fill(5).run()
    painter.stop()
    yield dict.fromkeys("abc", round_tables(project.study, "first"))
    painter.stop()


def plain(drawn):
    """Vega numbers its clip paths and gradients through all the charts of a process."""
    return [(re.sub(r"(clip|gradient_)\d+", "", page), sorted(files)) for page, files in drawn]


@pytest.mark.parametrize("killed", [False, True])
def test_painters_draw_what_this_process_would_even_if_one_dies(panels, killed):
    painter.start(panels=2)
    if killed:
        painter._painters[-1].kill()
    drawn = painter.paint(panels, png=False)
    assert bool(painter._painters) != killed
    assert plain(drawn) == plain(panel_and_files(*panel, False) for panel in panels.items())


def test_a_painter_imports_nothing_from_the_study(panels, project, monkeypatch):
    project.write("altair.py", "raise SystemExit")
    monkeypatch.chdir(project.root)
    painter.start(panels=1)
    painter.paint(panels, png=False)
    assert painter._painters


def test_a_painter_ends_when_its_command_is_killed():
    script = (
        "import os, sys; from nullband.report import painter; "
        "painter.DEVNULL = sys.stderr; painter.start(1); os.kill(os.getpid(), 9)"
    )
    # Standard error reaches its end only once the painter has let go of it too.
    ended = subprocess.run([sys.executable, "-c", script], stderr=subprocess.PIPE, timeout=120)
    assert b"EOFError" in ended.stderr


def test_the_answer_is_printed_before_the_panel_is_drawn(project, nullband):
    panel = project.fill(5).study.reports("first") / "panel.html"
    with locked(project.study.scratch("locks/first.reports")):
        process = nullband.start("run", study=project)
        first = os.read(process.stdout.fileno(), 100_000).decode()
        assert first.startswith("first · m") and "Panel:" not in first and not panel.exists()
    rest = process.communicate()[0]
    assert panel.exists()
    assert first + rest == nullband.start("run", study=project).communicate()[0]


def test_a_reader_that_leaves_early_does_not_stop_the_run(project, nullband):
    with nullband.start("run", study=project.fill(5)) as process:
        process.stdout.close()
        process.wait()
    assert "first: seal" not in nullband("run", study=project).err


def test_png_copies_are_drawn_only_if_asked_for_and_never_outlive_their_charts(project, nullband):
    def drawn(suffix):
        return {path.stem for path in project.study.reports("first").glob(f"*.{suffix}")}

    nullband("run", study=project.fill(5))
    assert drawn("svg") and not drawn("png")
    nullband("run", "--png", study=project)
    assert drawn("png") == drawn("svg")
    nullband("run", "--force", study=project)
    assert drawn("svg") and not drawn("png")
