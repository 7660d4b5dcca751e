"""`nullband serve` beside a bare proxy on the same stack: `python -m benchmarks.serving`.

Both get one generated case in each request, and ask the same instant model on loopback. They take
turns, so a change in the machine's load meets both. The study is made in TMPDIR, which must be on a
real disk if the syncs are to count.
"""

import argparse
import asyncio
import os
import re
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from itertools import count, islice, takewhile
from multiprocessing import get_context
from pathlib import Path
from random import Random

import aiohttp
import orjson
import psutil
import uvicorn
import uvloop
from aiohttp import web
from fastapi import FastAPI, Request, Response

from benchmarks.measuring import NULLBAND, table
from tests.support.policies import certified, changed
from tests.support.studies import Project
from tests.support.vendor import truth_reply

CASES = "/v1/deployments/live/cases"
ODDS = (96, 4, 96, 4, 96, 4, 96, 4, 96, 50)
"""The policy decides nine cases in ten alone."""
TURNS = 3
WARM_UP_CASES = 500


def instant_model(listener: socket.socket) -> None:
    replies = {b"%d" % odds: orjson.dumps(truth_reply(odds / 100)) for odds in ODDS}

    async def reply(request: web.Request) -> web.Response:
        odds = re.search(rb"odds (\d+)", await request.read())[1]
        return web.Response(body=replies[odds], content_type="application/json")

    app = web.Application()
    app.router.add_post("/v1/systemone", reply)
    web.run_app(app, sock=listener, print=None, access_log=None, loop=uvloop.new_event_loop())


def bare_proxy(listener: socket.socket, model: str) -> None:
    """Passes each body to the model and its reply back. It checks, parses and stores nothing."""

    @asynccontextmanager
    async def connected(app: FastAPI) -> AsyncIterator[None]:
        async with aiohttp.ClientSession(model) as app.state.model:
            yield

    app = FastAPI(lifespan=connected)

    @app.post(CASES)
    async def forward(request: Request) -> Response:
        async with app.state.model.post("/v1/systemone", data=await request.body()) as reply:
            return Response(await reply.read(), media_type="application/json")

    config = uvicorn.Config(app, loop="uvloop", http="httptools", log_level="error")
    uvicorn.Server(config).run([listener])


@dataclass
class Server:
    """A server under load, and what its turns have measured."""

    url: str
    process: psutil.Process
    secret: str = ""
    is_right: Callable[[int, dict], bool] = lambda number, reply: "answers" in reply
    numbers: Iterator[int] = field(default_factory=count)
    answered: int = 0
    seconds: float = 0
    cpu_seconds: float = 0
    latencies: list[float] = field(default_factory=list)

    @property
    def rate(self) -> float:
        return self.answered / self.seconds

    def percentile(self, percent: int) -> float:
        return statistics.quantiles(self.latencies, n=100)[percent - 1]

    def processes(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def cpu_so_far(self) -> float:
        return sum(sum(process.cpu_times()[:4]) for process in self.processes())

    def megabytes(self) -> float:
        return sum(process.memory_info().rss for process in self.processes()) / 1e6

    def session(self) -> aiohttp.ClientSession:
        headers = {"Authorization": f"Bearer {self.secret}", "Content-Type": "application/json"}
        return aiohttp.ClientSession(
            self.url, headers=headers, connector=aiohttp.TCPConnector(limit=0)
        )

    async def post(self, session: aiohttp.ClientSession, number: int) -> float:
        """The seconds that one new case took. A quick refusal must not count as a decision."""
        text = f"Note {number:x}z, from the help desk, has odds {odds_of(number)}."
        case, started = orjson.dumps({"id": f"n{number}", "text": text}), time.perf_counter()
        async with session.post(CASES, data=case) as reply:
            body = await reply.read()
        took = time.perf_counter() - started
        if reply.status != 200 or not self.is_right(number, orjson.loads(body)):
            raise RuntimeError(f"Case {number} got {reply.status}: {body.decode()}")
        return took

    async def flood(self, clients: int, numbers: Iterable[int]) -> int:
        """Each client sends its next case as soon as it has a reply. Gives how many were sent."""

        async def client() -> int:
            sent = 0
            for number in numbers:
                await self.post(session, number)
                sent += 1
            return sent

        async with self.session() as session:
            return sum(await asyncio.gather(*(client() for _ in range(clients))))

    async def turn_at_full_load(self, clients: int, seconds: float) -> None:
        started, cpu = time.perf_counter(), self.cpu_so_far()
        in_time = takewhile(lambda _: time.perf_counter() < started + seconds, self.numbers)
        self.answered += await self.flood(clients, in_time)
        self.seconds += time.perf_counter() - started
        self.cpu_seconds += self.cpu_so_far() - cpu

    async def turn_at_rate(self, rate: float, seconds: float) -> None:
        """Cases arrive at random and wait for no reply, so a stall delays all that it would."""
        rng, due, sent = Random(0), time.perf_counter(), []
        async with self.session() as session:
            for number in islice(self.numbers, round(rate * seconds)):
                due += rng.expovariate(rate)
                await asyncio.sleep(due - time.perf_counter())
                sent.append(asyncio.create_task(self.post(session, number)))
            self.latencies += await asyncio.gather(*sent)


def odds_of(number: int) -> int:
    return ODDS[number % len(ODDS)]


def is_decided_by_the_policy(number: int, reply: dict) -> bool:
    return reply["decision"] == {96: "accept", 4: "reject", 50: "review"}[odds_of(number)]


@contextmanager
def on_loopback(serve: Callable[..., None], *arguments: str) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
        process = get_context("fork").Process(target=serve, args=(listener, *arguments))
        process.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    try:
        yield Server(url, psutil.Process(process.pid))
    finally:
        process.kill()
        process.join()


@contextmanager
def nullband(folder: Path, model: str, clients: int) -> Iterator[Server]:
    project = Project(folder)
    certified(
        project, {"kind": "systemone", "model": "m", "base_url": model, "concurrency": clients}
    )
    changed(folder / "policy.json", lambda content: content.update(audit_share=0.05))
    project.set(deployments={"live": {"policy": "policy.json", "inbox": "inbox"}})
    (folder / "inbox").mkdir()
    adding = [NULLBAND, "token", "add", "load", "--role", "service"]
    secret = subprocess.check_output(adding, cwd=folder, text=True).split()[-1]
    serving = [NULLBAND, "serve", "--port", "0", "--no-open"]
    with subprocess.Popen(serving, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            yield Server(url, psutil.Process(process.pid), secret, is_decided_by_the_policy)
        finally:
            process.terminate()


def speed(ours: Server, proxy: Server, clients: int, seconds: float) -> Iterator[list[str]]:
    def row(what: str, figure: Callable[[Server], float], digits: int, goal: str = "") -> list[str]:
        figures = [f"{figure(server):,.{digits}f}" for server in (ours, proxy)]
        return [what, *figures, f"{figure(ours) / figure(proxy):.2f}", goal]

    for server in (ours, proxy):
        uvloop.run(server.flood(clients, islice(server.numbers, WARM_UP_CASES)))
    for server in (ours, proxy) * TURNS:
        uvloop.run(server.turn_at_full_load(clients, seconds / TURNS))
    yield row(f"Cases a second, from {clients} clients", lambda s: s.rate, 0, "0.5 or more")
    yield row("Processor time for a case, ms", lambda s: 1000 * s.cpu_seconds / s.answered, 2)

    half = ours.rate / 2
    for server in (ours, proxy) * TURNS:
        uvloop.run(server.turn_at_rate(half, seconds / TURNS))
    yield row(f"Median latency at {half:,.0f} a second, ms", lambda s: 1000 * s.percentile(50), 1)
    yield row("Its 95th percentile, ms", lambda s: 1000 * s.percentile(95), 1, "3 or less")


def memory(ours: Server, clients: int, cases: int, steps: int = 5) -> Iterator[list[str]]:
    for step in range(1, steps + 1):
        started = time.perf_counter()
        sent = uvloop.run(ours.flood(clients, islice(ours.numbers, cases // steps)))
        rate = sent / (time.perf_counter() - started)
        yield [f"{step * sent:,}", f"{ours.megabytes():.0f}", f"{rate:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=15, help="for each server and load")
    parser.add_argument("--cases", type=int, default=200_000, help="for the memory; 0 skips it")
    sizes = parser.parse_args()
    os.environ |= {"DAGSTER_DISABLE_TELEMETRY": "1", "NO_PROXY": "127.0.0.1"}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model = stack.enter_context(on_loopback(instant_model))
        proxy = stack.enter_context(on_loopback(bare_proxy, model.url))
        ours = stack.enter_context(nullband(folder, model.url, sizes.clients))
        header = ["What", "nullband", "Bare proxy", "Ratio", "Goal"]
        table(header, speed(ours, proxy, sizes.clients, sizes.seconds))
        if sizes.cases:
            header = ["Further cases", "Memory, MB", "Cases a second"]
            table(header, memory(ours, sizes.clients, sizes.cases))


if __name__ == "__main__":
    main()
