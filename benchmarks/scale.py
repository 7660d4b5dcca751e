"""Generated studies end to end: `python -m benchmarks.scale [CASES ...]`."""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from multiprocessing import get_context
from pathlib import Path

from benchmarks.measuring import NULLBAND, run, table
from nullband.web.labelling.session import Move, Session
from nullband.web.labelling.shown import open_for_labelling
from tests.support.studies import Project, generated, write_csv


def measured(n: int, folder: Path) -> list[str]:
    project = Project(folder).set(analysis={})
    write_csv(folder / "cases.csv", generated(n))
    first, memory = run(NULLBAND, "run", folder=folder)
    again, _ = run(NULLBAND, "run", folder=folder)
    assert project.verdict()["n"] == n
    return [f"{n:,}", f"{first:.1f} s", f"{memory:.2f} GB", f"{again:.1f} s", one_label(project, n)]


def one_label(project: Project, n: int) -> str:
    """The median time to seal a label and get the next case, on that round's full ledger."""
    extra = (
        {"id": f"x{i}", "text": f"Extra {i}", "label": "", "probability": ""} for i in range(99)
    )
    write_csv(project.root / "cases.csv", [*generated(n), *extra])
    session, took = Session(open_for_labelling(project.study, "first")), []
    case = session.show(Move())["case"]
    while case:
        started = time.perf_counter()
        case = session.label(Move(handle=case["handle"], label="yes"))["case"]
        took.append(time.perf_counter() - started)
    return f"{1000 * statistics.median(took):.1f} ms"


def rows(sizes: list[int]) -> Iterator[list[str]]:
    """Each size in a fresh process, since a child's peak memory starts at its parent's."""
    for n in sizes:
        with tempfile.TemporaryDirectory() as folder, get_context("spawn").Pool(1) as pool:
            yield pool.apply(measured, (n, Path(folder)))


if __name__ == "__main__":
    header = ["Cases", "First run", "Peak memory", "Rerun", "One label"]
    table(header, rows(list(map(int, sys.argv[1:])) or [10_000, 100_000, 1_000_000]))
