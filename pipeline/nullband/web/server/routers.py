"""The routers of `nullband serve`. Add a new one here."""

from fastapi import APIRouter

from nullband.web.server import acting_pages

ROUTERS: list[APIRouter] = [acting_pages.router]
