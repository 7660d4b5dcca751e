"""The routers of `nullband serve`. Add a new one here."""

from fastapi import APIRouter

from nullband.web.server import acting_pages, home, operating, sign_in
from nullband.web.server.api import routes as api

ROUTERS: list[APIRouter] = [
    api.router,  # Routes are tried in this order, and this one has the most requests.
    sign_in.router,
    home.router,
    acting_pages.router,
    operating.router,
]
