"""Answers a second on loopback, with the ledger synced: `python -m benchmarks.throughput`."""

import asyncio
import socket
import sys
import tempfile
import timeit
from collections.abc import Iterator
from functools import partial
from multiprocessing import Process
from pathlib import Path

from aiohttp import web

from benchmarks.measuring import NULLBAND, best_of, run, table
from nullband import Policy
from nullband.stages.answers import answers
from tests.support.policies import certified
from tests.support.studies import Project, generated
from tests.support.vendor import Vendor, truth_reply

CONCURRENCY = 32


def serve(listener: socket.socket, delay: float) -> None:
    async def reply(request: web.Request) -> web.Response:
        await request.read()
        await asyncio.sleep(delay)
        return web.json_response(truth_reply(0.5))

    app = web.Application()
    app.router.add_post("/v1/systemone", reply)
    web.run_app(app, sock=listener, print=None, access_log=None)


def rows() -> Iterator[list[str]]:
    for delay, cases in ((0.7, 1202), (0, 10_000)):
        with (
            socket.create_server(("127.0.0.1", 0)) as listener,
            tempfile.TemporaryDirectory() as folder,
        ):
            (server := Process(target=serve, args=(listener, delay), daemon=True)).start()
            entry = {"kind": "systemone", "model": "m", "concurrency": CONCURRENCY}
            entry["base_url"] = f"http://127.0.0.1:{listener.getsockname()[1]}"
            project = Project(Path(folder)).fill(cases, models={"m": entry})
            project.seal()
            rate = cases / best_of(1, partial(answers, project.study, "first"))
            server.kill()
            assert project.round().state.answers("m").height == cases
        ideal = f"{rate * delay / CONCURRENCY:.0%}" if delay else ""
        yield [f"{1000 * delay:.0f} ms", f"{cases:,}", f"{rate:,.1f}", ideal]


def decided(cases: int, delay: float = 0.7, concurrency: int = 256) -> Iterator[list[str]]:
    """The whole command, from its start to the written file. A tenth shows how memory grows."""
    with (
        socket.create_server(("127.0.0.1", 0), backlog=concurrency) as listener,
        tempfile.TemporaryDirectory() as folder,
    ):
        (server := Process(target=serve, args=(listener, delay), daemon=True)).start()
        project = Project(Path(folder))
        with Vendor() as vendor:  # Its answers earn a policy, which then goes to the slow server.
            certified(project, vendor.entry(concurrency=concurrency))
        policy, address = project.root / "policy.json", f"127.0.0.1:{listener.getsockname()[1]}"
        policy.write_text(policy.read_text().replace(vendor.url, f"http://{address}"))
        for size in (cases // 10, cases):
            new = project.save(f"{size}.csv", generated(size))
            seconds, peak = run(NULLBAND, "decide", policy, new, "--out", f"{new}.out.csv")
            rate = size / seconds
            yield [f"{size:,}", f"{rate:,.1f}", f"{rate * delay / concurrency:.0%}", f"{peak:.2f}"]
        server.kill()


def decisions() -> Iterator[list[str]]:
    policy = Policy.load(Path(__file__).parents[1] / "tests/formats/1/policy.json")
    seconds = min(timeit.repeat(partial(policy.decide, 0.93), number=100_000)) / 100_000
    yield [f"{1e6 * seconds:.1f} µs"]


if __name__ == "__main__":
    table(["One `Policy.decide`"], decisions())
    table(["A call takes", "Cases", "Answers a second", "Of the ideal rate"], rows())
    header = ["`decide`, 256 calls of 700 ms at once: rows", "A second", "Of the ideal rate", "GB"]
    table(header, decided(int(sys.argv[1]) if sys.argv[1:] else 100_000))
