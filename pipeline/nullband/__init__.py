"""An acceptance test for decision models that are sold as calibrated."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nullband.assessment import Assessment, assess
    from nullband.core.errors import NullbandError
    from nullband.privacy import Projection
    from nullband.production.policy import Policy

__all__ = ["Assessment", "NullbandError", "Policy", "Projection", "assess"]

_HOMES = {
    "Assessment": "assessment",
    "NullbandError": "core.errors",
    "Policy": "production.policy",
    "Projection": "privacy",
    "assess": "assessment",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'nullband' has no attribute {name!r}")
    return getattr(import_module(f"nullband.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
