"""The templates of every page. All text in them is escaped, and an unknown name is an error."""

from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from nullband.core.errors import count
from nullband.core.rows import where
from nullband.report import cascade, clearance, comparing, facts, names, numbers, words

_FORMATS = (
    "fixed",
    "percent",
    "at_least",
    "whole",
    "about",
    "money",
    "span",
    "error_and_band",
    "minute",
)


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("nullband.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {name: getattr(numbers, name) for name in _FORMATS}
    environment.globals |= {"words": words, "facts": facts, "where": where, "count": count}
    environment.globals |= {"clearance": clearance, "CLEARANCES": names.CLEARANCES}
    environment.globals |= {"cascade": cascade, "GUIDED": names.GUIDED, "comparing": comparing}
    return environment


def page(template: str, package: str = "nullband.report", /, **values: object) -> str:
    """A package's own templates may use the report's."""
    return _environment(package).get_template(template).render(values)
