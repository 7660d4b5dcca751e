"""The templates of every page. All text in them is escaped, and an unknown name is an error."""

import re
from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from nullband.core.errors import count
from nullband.core.rows import where
from nullband.report import (
    agreement,
    clearance,
    comparing,
    facts,
    gates,
    mistakes,
    names,
    numbers,
    promise,
    rate,
    samples,
    slices,
    slips,
    variants,
    words,
)
from nullband.report import cascade_words as cascade
from nullband.schemas import Tables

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
_TO_TYPE = re.compile(
    r"(nullband (?:label|mistakes|policy|report|run) .*|nullband check|\w+ = (?:true|[\d.]*\d)"
    r"|--[a-z-]+(?: [\d.]*\d| \S+json)?)"
)


def _with_code(sentence: str) -> Markup:
    """The commands and flags in it are set as code."""
    parts = enumerate(_TO_TYPE.split(sentence))
    return Markup().join(Markup("<code>%s</code>") % part if i % 2 else part for i, part in parts)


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
    environment.globals |= {"clearance": clearance, "gates": gates, "CLEARANCES": names.CLEARANCES}
    environment.globals |= {"cascade": cascade, "GUIDED": names.GUIDED, "comparing": comparing}
    environment.globals |= {"agreement": agreement, "samples": samples, "rate": rate}
    environment.globals |= {"mistakes": mistakes, "variants": variants}
    environment.globals |= {"slices": slices, "slips": slips, "promise": promise}
    environment.filters["with_code"] = _with_code
    return environment


def template(name: str, package: str = "nullband.report") -> Template:
    """A package's own templates may use the report's."""
    return _environment(package).get_template(name)


def page(name: str, package: str = "nullband.report", /, **values: object) -> str:
    return template(name, package).render(values)


def index_page(rounds: dict[str, Tables]) -> str:
    return page("index.html", title="Rounds", rounds=rounds)
