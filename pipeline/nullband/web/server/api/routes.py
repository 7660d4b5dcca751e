"""The routes by which another system sends cases and labels, and reads what became of them."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Query
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from nullband.core import limits
from nullband.core.errors import UNANSWERED, NullbandError, some
from nullband.deployment.deployment import Logs
from nullband.deployment.feed import BadCursor, ForeignCursor, feed_page
from nullband.deployment.intake import spelling
from nullband.deployment.labelling import CaseLabel, LabelConflict, UnknownCase, add_labels
from nullband.deployment.outcomes import outcome_of, outcomes_now
from nullband.deployment.queue import queue_front
from nullband.deployment.status import as_row, standing
from nullband.web.server.access import allow
from nullband.web.server.api.bodies import NewCase, NewLabel, OneOrMany
from nullband.web.server.api.replies import (
    CaseReply,
    ConflictReply,
    ErrorReply,
    FeedReply,
    LabelsReply,
    QueuedCase,
    QueueReply,
    case_reply,
)
from nullband.web.server.site import site_of

_CASES, _LABELS = OneOrMany(NewCase), OneOrMany(NewLabel)
_Limit = Annotated[int, Query(ge=1, le=limits.API_ITEMS, description="The most cases to give.")]
_NAME = {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}
_STATUSES = {UnknownCase: 404, LabelConflict: 409, ForeignCursor: 409, BadCursor: 422}

router = APIRouter(
    prefix="/v1/deployments/{name}",
    tags=["deployments"],
    dependencies=[allow("service")],
    generate_unique_id_function=lambda route: route.name,
    responses={
        "4XX": {"model": ErrorReply, "description": "The request is refused. `error` says why."},
        503: {"model": ErrorReply, "description": "The request is sound. Send it again later."},
    },
)


@router.post(
    "/cases",
    response_model=CaseReply | list[CaseReply],
    responses={409: {"model": ConflictReply, "description": "An id is known with another text."}},
    openapi_extra=_CASES.openapi | {"parameters": [_NAME]},
)
async def decide_cases(request: Request) -> Response:
    """Decide one case, or a list. Each decision is on disk before the reply.

    Sending a case again is free, and gives the first reply again. If one of a list is invalid,
    none is decided. If an id is known with another text, the reply is a 409 that names it, and the
    others are decided.
    """
    live = await site_of(request).live(request.path_params["name"])
    cases, is_list = _CASES.read(await request.body())
    with _faults(422):
        rulings = await live.decide([case.submitted() for case in cases])
    refused = (case.id for case, own in zip(cases, rulings, strict=True) if own.conflict)
    if conflicts := list(dict.fromkeys(refused)):
        told = f"These ids are known with another text: {some(conflicts)}. Give each a new id."
        return _json(ConflictReply(error=told, conflicts=conflicts), 409)
    questions = {own.name: own.question for own in live.deployment.questions}
    outcomes = [
        {name: outcome_of(questions[name], row) for name, row in own.questions.items()}
        for own in rulings
    ]
    replies = [
        case_reply(case.id, own, labels=False) for case, own in zip(cases, outcomes, strict=True)
    ]
    return _json(replies if is_list else replies[0])


@router.post("/labels", response_model=LabelsReply, openapi_extra=_LABELS.openapi)
async def label_cases(request: Request, name: str) -> Response:
    """Add one person's answer, or a list: all of them or, with an error, none.

    In the queue the first label stands. A label for a case that was decided alone corrects it.
    """
    live = await site_of(request).live(name)
    given, _ = _LABELS.read(await request.body())

    def spelt(logs: Logs) -> list[CaseLabel]:
        return [CaseLabel(spelling(logs, g.id), g.label, g.labeller, g.question) for g in given]

    with _faults(503):
        labels = await live.read(spelt)
    with _faults(422):
        return _json(
            LabelsReply(new=await live.write(lambda logs: add_labels(logs, labels, "api")))
        )


@router.get("/queue", response_model=QueueReply)
async def read_queue(request: Request, name: str, limit: _Limit = 100) -> Response:
    """The cases that wait for a person, in the labelling page's order. Audits look like reviews."""

    def read(logs: Logs) -> QueueReply:
        front = queue_front({own.name: log for own, log in logs.items()}, limit)
        return {
            "cases": [QueuedCase(id=case, text=text, questions=own) for case, text, own in front],
            "questions": [
                {"name": own.name, "text": own.question.text, "options": list(own.question.labels)}
                for own in logs
            ],
        }

    live = await site_of(request).live(name)
    with _faults(503):
        return _json(await live.read(read))


@router.get("/cases/{id:path}", response_model=CaseReply)
async def read_case(request: Request, name: str, id: str) -> Response:
    """The case as it stands now, with its person's label once there is one."""
    live, case_id = await site_of(request).live(name), id.strip()
    with _faults(503):
        outcomes = await live.read(lambda logs: outcomes_now(logs, spelling(logs, case_id)))
    if not outcomes:
        raise HTTPException(404, f"{name} has no case with this id.")
    return _json(case_reply(case_id, outcomes))


@router.get("/cases", response_model=FeedReply)
async def read_feed(
    request: Request,
    name: str,
    after: Annotated[str, Query(description="The `next` of the last page.")] = "",
    limit: _Limit = 100,
) -> Response:
    """Cases in the order in which they got their final answer. A corrected one comes again."""
    live = await site_of(request).live(name)
    with _faults(503):
        page = await live.read(lambda logs: feed_page(logs, after, limit))
    cases = [case_reply(*case) for case in page.cases]
    return _json(FeedReply(cases=cases, next=page.next, more=page.more))


@router.get("", response_model=list[dict[str, Any]])
async def read_status(request: Request, name: str) -> Response:
    """What `nullband status NAME --json` gives: a row for each question."""
    live = await site_of(request).live(name)
    with _faults(503):
        questions = await live.read(list)
        # It counts the whole log, so it stays out of the thread that the other routes read in.
        return _json(await asyncio.to_thread(lambda: [as_row(standing(own)) for own in questions]))


def _json(reply: object, status: int = 200) -> Response:
    """Its type is checked where it is built. FastAPI would check it again on every request."""
    body = orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, status, media_type="application/json")


@contextmanager
def _faults(otherwise: int) -> Iterator[None]:
    """Gives each expected error its status."""
    try:
        yield
    except NullbandError as error:
        status = 503 if error.status == UNANSWERED else _STATUSES.get(type(error), otherwise)
        raise HTTPException(status, str(error)) from None
