"""What goes wrong, told as {"error": message}, or as a page to someone who opened one."""

import sqlite3
from collections.abc import Mapping

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from nullband.core.errors import NullbandError, explain, some
from nullband.report.pages import page
from nullband.web.server.site import FaultyStudy


def refusal(
    asked: Headers, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    message = message.encode(errors="replace").decode()  # It may quote half a character.
    if "text/html" in asked.get("accept", ""):
        html = page("fault.html", __package__, title="This page cannot be shown", message=message)
        return HTMLResponse(html, status, headers)
    return JSONResponse({"error": message}, status, headers)


def tell_faults(app: FastAPI) -> None:
    for kind in (
        *(NullbandError, OSError, MemoryError, sqlite3.Error),
        *(HTTPException, RequestValidationError, ClientDisconnect),
    ):
        app.add_exception_handler(kind, _tell)


async def _tell(request: Request, error: Exception) -> Response:
    headers = error.headers if isinstance(error, HTTPException) else None
    return refusal(request.headers, *_status_and_message(error), headers)


def _status_and_message(error: Exception) -> tuple[int, str]:
    """A 503 says that the request was sound, and may be sent again."""
    match error:
        case HTTPException(status_code=404, detail="Not Found"):
            return 404, "There is nothing at this address. Check its spelling."
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            faults = [f"{'.'.join(map(str, own['loc']))}: {own['msg']}" for own in error.errors()]
            return 422, f"{some(faults)}."
        case FaultyStudy() | OSError() | MemoryError():
            return 503, str(explain(error))
        case sqlite3.Error():
            return 503, f"The log cannot be read: {error}. Run: nullband verify"
        case _:
            return 400, str(error)
