"""The routers of `nullband serve`. Add a new one here."""

from fastapi import APIRouter

ROUTERS: list[APIRouter] = []
