"""What other programs ask of the server itself: /healthz, /metrics and /openapi.json."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fastapi import APIRouter
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from nullband.deployment.totals import LogTotals, totals
from nullband.web.home.reader import Sighting
from nullband.web.server.access import allow
from nullband.web.server.site import Site, site_of

router = APIRouter()

_OF_A_QUESTION = (
    (CounterMetricFamily, "model_failures", "failures", "Times a case got no usable answer."),
    (CounterMetricFamily, "cost_usd", "cost_usd", "Spent on models, in US dollars."),
    (CounterMetricFamily, "halts", "halts", "Halts by the monitor."),
    (GaugeMetricFamily, "halted", "is_halted", "1 while every case goes to review."),
    (GaugeMetricFamily, "queue_length", "to_label", "Cases that wait for a person."),
)


@router.get("/healthz", dependencies=[allow("anyone")], openapi_extra={"security": []})
async def health() -> dict[str, str]:
    """Whether the server answers. A halt or a model that is down leaves it healthy."""
    return {"status": "ok"}


@router.get("/openapi.json", dependencies=[allow("service")], include_in_schema=False)
async def schema(request: Request) -> Response:
    prefix = site_of(request).address.prefix
    described = request.app.openapi() | {"servers": [{"url": prefix or "/"}]}
    bearer = {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
    described |= {"components": described["components"] | bearer, "security": [{"token": []}]}
    return JSONResponse(described)


@router.get("/metrics", dependencies=[allow("service")], response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """In Prometheus's text format."""
    site = site_of(request)
    seen = await site.deployment_reader.take(totals, list(site.sound_study().settings.deployments))
    found = [
        *_of_questions(seen),
        _faults(site, seen),
        _times(seen),
        *request.app.state.request_seconds.collect(),
        *ProcessCollector(registry=None).collect(),
    ]
    return Response(generate_latest(_Collected(found)), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _Collected:
    found: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.found


def _of_questions(seen: dict[str, Sighting[list[LogTotals]]]) -> Iterator[Metric]:
    each = [(name, own) for name, sighting in seen.items() for own in sighting.found or ()]
    labels = ["deployment", "question"]

    decisions = CounterMetricFamily(
        "nullband_decisions", "Decisions, by kind.", labels=[*labels, "decision"]
    )
    for name, own in each:
        for kind, number in own.decisions.items():
            decisions.add_metric([name, own.question, kind], number)
    yield decisions

    for family, metric, field, meaning in _OF_A_QUESTION:
        figures = family(f"nullband_{metric}", meaning, labels=labels)
        for name, own in each:
            figures.add_metric([name, own.question], getattr(own, field))
        yield figures


def _faults(site: Site, seen: dict[str, Sighting[list[LogTotals]]]) -> Metric:
    meaning = "1 if the settings, the policy or the log on disk cannot be used."
    faults = GaugeMetricFamily("nullband_faulty", meaning, labels=["deployment"])
    for name, sighting in seen.items():
        live = site.deployments.get(name)
        faults.add_metric([name], bool(sighting.fault or (live and live.refused)))
    return faults


def _times(seen: dict[str, Sighting[list[LogTotals]]]) -> Metric:
    meaning = "When the log was read for these figures, or 0 before its first reading."
    times = GaugeMetricFamily("nullband_read_timestamp_seconds", meaning, labels=["deployment"])
    for name, sighting in seen.items():
        times.add_metric([name], sighting.time)
    return times
