"""Every command and page, beside another install: `python -m benchmarks.commands OTHER [JOB ...]`.

OTHER is a virtual environment that holds another release. Each job runs on generated input of two
sizes, through the command or the page that a user would call, first there and then here.
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.measuring import run, table
from nullband.starter.notes import generate_note
from tests.support.commands import Served, free_port
from tests.support.studies import Project, generated, write_csv
from tests.support.vendor import Vendor, reply_to

Timings = Iterator[tuple[str, float]]
"""What was timed, and its seconds. A name that ends in GB has a size instead."""

LABELS_TIMED = 40
MODEL = 'def answer(payload):\n    return int(payload["text"].split()[-1].strip(".")) / 100\n'
FUNCTION = {"m": {"kind": "python", "function": "model.py:answer"}}
ASSESS = """
import sys, time, numpy, nullband
rng = numpy.random.default_rng(0)
y = rng.random(len(p := rng.beta(2, 2, int(sys.argv[1])))) < p
took = []
for _ in range(4):
    started = time.perf_counter()
    nullband.assess(p, y)
    took.append(time.perf_counter() - started)
print(min(took))
"""


class Install:
    """One release's command, in a study folder of its own."""

    def __init__(self, environment: Path, folder: Path) -> None:
        self.python, self.program = environment / "bin/python", environment / "bin/nullband"
        self.project, self.folder = Project(folder), folder

    def seconds(self, line: str) -> float:
        return run(self.program, *line.split(), folder=self.folder)[0]

    def each(self, *lines: str) -> Timings:
        for line in lines:
            yield f"`{line.split(' --')[0]}`", self.seconds(line)

    @contextmanager
    def started(self, line: str) -> Iterator[subprocess.Popen[str]]:
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        with subprocess.Popen([self.program, *line.split()], cwd=self.folder, **streams) as process:
            try:
                yield process
            finally:
                process.terminate()

    def labelling(self, name: str, what: str) -> Timings:
        started, took = time.perf_counter(), []
        with self.started(f"label {name} --no-open") as process:
            page = Served(process)
            case = page.post("show")["case"]
            yield f"Opening the page of {what}", time.perf_counter() - started
            while case and len(took) < LABELS_TIMED:
                label = "yes" if re.search(r"odds [5-9]\d", case["text"]) else "no"
                started = time.perf_counter()
                case = page.post("label", handle=case["handle"], label=label)["case"]
                took.append(time.perf_counter() - started)
        yield f"One label in {what}", statistics.median(took)


def a_round(install: Install, n: int) -> Timings:
    install.project.fill(n, analysis={})
    started = time.perf_counter()
    with install.started("run") as process:
        next(line for line in process.stdout if re.search("CERTIFIED|NOT YET", line))
        yield "`run`: the answer is on screen", time.perf_counter() - started
        process.communicate()
    yield "`run`: the command ends", time.perf_counter() - started
    yield "`run` with nothing new", install.seconds("run")
    yield from install.each("status", "preview first", "report first --no-open", "compare first")
    yield "`sql`", run(install.program, "sql", "from verdicts", folder=install.folder)[0]
    yield from install.each("verify", "policy first", "labels export first all.csv --all")
    yield from install.each("labels import first all.csv", "plan first")
    yield from _ui(install)


def _ui(install: Install) -> Timings:
    started, port = time.perf_counter(), free_port()
    with install.started(f"ui --port {port}") as process:
        while process.poll() is None:
            try:
                urllib.request.urlopen(f"http://127.0.0.1:{port}/server_info").close()
            except (urllib.error.URLError, ConnectionError):
                time.sleep(0.05)
            else:
                yield "`ui` answers", time.perf_counter() - started
                return


def ten_questions(install: Install, n: int) -> Timings:
    names = [f"q{letter}" for letter in "abcdefghij"]
    rows = (
        {"id": row["id"], "text": row["text"]}
        | dict.fromkeys(names, row["label"])
        | {f"p_{name}": row["probability"] for name in names}
        for row in generated(n)
    )
    del install.project.settings["question"]
    questions = {name: {"text": f"Is it {name}?"} for name in names}
    install.project.fill(rows, analysis={}, questions=questions)
    yield "`run` with ten questions", install.seconds("run")


def demo(install: Install, _: int) -> Timings:
    yield from install.each("demo", "init fresh")


def pairs(install: Install, n: int) -> Timings:
    file = install.project.save("pairs.csv", generated(n))
    yield from install.each("check pairs.csv --policy policy.json", "plan pairs.csv")
    yield from install.each("monitor policy.json pairs.csv")
    yield "`init --from`", install.seconds("init fitted --from pairs.csv")
    started = time.perf_counter()
    with install.started("workbench --no-open") as process:
        page = Served(process)
        page.request("/")
        yield "Opening the workbench", time.perf_counter() - started
        started = time.perf_counter()
        assert "panel" in json.loads(page.request("/api/panel", file.read_bytes())[1])
        yield "Measuring in the workbench", time.perf_counter() - started


def assess(install: Install, n: int) -> Timings:
    yield "`assess`", float(subprocess.check_output([install.python, "-c", ASSESS, str(n)]))


def one_label(install: Install, n: int) -> Timings:
    install.project.fill(n, rounds={"first": {}})
    yield from install.labelling("first", "a round")


def one_guided_label(install: Install, n: int) -> Timings:
    install.project.fill(n, rounds={"first": {"draw": "guided", "sample": 400}})
    install.seconds("run")
    yield from install.labelling("first", "a guided pool")


def a_deployment(install: Install, n: int) -> Timings:
    """Every case of the inbox goes to review, so the queue is as long as the inbox."""
    project, live = install.project, {"policy": "policy.json", "inbox": "inbox.csv"}
    project.write("model.py", MODEL)
    project.fill(1000, models=FUNCTION)
    install.seconds("run --yes")
    install.seconds("policy first")
    project.save("inbox.csv", ({"id": k, "text": f"Note {k} has odds 50."} for k in range(n)))
    project.set(deployments={"live": live})
    yield "`decide`", install.seconds("decide policy.json inbox.csv --out decided.csv --yes")
    yield "`run` of a deployment", install.seconds("run live --yes")
    yield from install.labelling("live", "a deployment's queue")


def probe(install: Install, _: int) -> Timings:
    with Vendor() as vendor:
        vendor.reply = partial(reply_to, p=lambda _: 0.8)
        install.project.fill(20, models={"m": vendor.entry()})
        yield from install.each("probe m")


def a_large_round(install: Install, n: int) -> Timings:
    with get_context("spawn").Pool(1) as pool:  # A child's peak memory starts at its parent's.
        pool.apply(_write_cases, (install.folder, n))
    install.project.set(analysis={})
    seconds, memory = run(install.program, "run", folder=install.folder)
    yield "`run` of a large round", seconds
    yield "Its peak memory, GB", memory
    yield "`status` of a large round", install.seconds("status")


def prose(install: Install, n: int) -> Timings:
    """Whole sentences, which take far longer to redact than the other jobs' texts."""
    rows = (row | {"text": generate_note(row["id"]).text} for row in generated(n))
    install.project.fill(rows, analysis={})
    yield "`run` on prose", install.seconds("run")
    yield "`check` on prose", install.seconds("check cases.csv")


def _write_cases(folder: Path, n: int) -> None:
    write_csv(folder / "cases.csv", generated(n))


JOBS: dict[Callable[[Install, int], Timings], tuple[int, ...]] = {
    a_round: (1000, 10_000),
    ten_questions: (1000, 10_000),
    demo: (0,),
    pairs: (1000, 10_000),
    assess: (1202, 100_000, 1_000_000),
    one_label: (1000, 10_000),
    one_guided_label: (5000, 50_000),
    a_deployment: (20_000, 200_000),
    probe: (0,),
    prose: (10_000, 100_000),
    a_large_round: (100_000, 1_000_000),
}


def rows(other: Path, names: list[str]) -> Iterator[list[str]]:
    environments = (other, Path(sys.prefix))
    for job, sizes in JOBS.items():
        for n in sizes if job.__name__ in names or not names else ():
            found = []
            for environment in environments:
                with tempfile.TemporaryDirectory() as folder:
                    found.append(dict(job(Install(environment, Path(folder)), n)))
            for what, here in found[1].items():
                there = found[0][what]
                figures = [_shown(what, there), _shown(what, here), f"{here / there:.2f}"]
                yield [what, f"{n:,}" if n else "", *figures]


def _shown(what: str, value: float) -> str:
    if what.endswith("GB"):
        return f"{value:.2f}"
    return f"{value:.1f} s" if value >= 0.995 else f"{1000 * value:.3g} ms"


if __name__ == "__main__":
    other, *names = sys.argv[1:]
    table(["What", "Cases", "There", "Here", "Ratio"], rows(Path(other).resolve(), names))
