"""What a probe's calls show: documented against observed."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import TypedDict

import numpy as np

from nullband.core.errors import count, some
from nullband.models.probe import Observed
from nullband.stats.answers import confidence, confidence_slack
from nullband.stats.cells import Floats
from nullband.study.models import HttpModel, is_pinned, without_provider

_FIELD_NAME = re.compile(r"[a-z_]{1,24}")
_MID_RANGE = (0.25, 0.75)
_SD_ALLOWANCE = 1.5


class Finding(TypedDict):
    """A row of the table `probes`, without its model."""

    check_name: str
    documented: str
    observed: str
    holds: bool | None


class Noise(TypedDict):
    """How far identical calls differ, and how many cases fell on both sides of the cutoff."""

    repeat_sd: float | None
    repeat_sd_mid_range: float | None
    repeat_sd_near_ends: float | None
    flipped: int


class Findings(Noise):
    requested_model: str
    served_models: list[str]
    pinned: bool
    pinnable: bool
    latency_median_ms: float | None
    latency_p95_ms: float | None
    calls: int
    failed: int
    cost_usd: float | None
    checks: list[Finding]


def findings(
    entry: HttpModel,
    seen: Sequence[Observed],
    pin_works: bool | None,
    *,
    cutoff: float,
    published_sd: float | None,
) -> Findings:
    """The probe's result, as `probe --json` prints it."""
    replies = [found.reply for found in seen if found.reply]
    served = sorted({reply.served for reply in replies})
    pinned = is_pinned(entry.model, served)
    noise, flips = _noise(seen, cutoff)
    times = [reply.latency_ms for reply in replies]
    median, p95 = np.quantile(times, [0.5, 0.95]).tolist() if times else (None, None)
    checks = [
        *_fields(seen),
        *_extras(seen),
        *_confidence(seen),
        _version(entry.model, served, pinned, pin_works),
        _repeatability(noise, published_sd),
        flips,
        _rounding(seen),
        *_sensitivity(seen),
        _finding("latency", "", f"median {median:,.0f} ms, p95 {p95:,.0f} ms" if times else "none"),
    ]
    costs = [reply.cost for reply in replies if reply.cost is not None]
    return {
        "requested_model": entry.model,
        "served_models": served,
        "pinned": pinned,
        "pinnable": pinned or bool(pin_works),
        **noise,
        "latency_median_ms": median,
        "latency_p95_ms": p95,
        "calls": len(seen),
        "failed": sum(found.parsed is None for found in seen),
        "cost_usd": sum(costs) if costs else None,
        "checks": checks,
    }


def _finding(name: str, documented: str, observed: str, holds: bool | None = None) -> Finding:
    return Finding(check_name=name, documented=documented, observed=observed, holds=holds)


def _fields(seen: Sequence[Observed]) -> Iterator[Finding]:
    by_type = defaultdict(list)
    for found in seen:
        by_type[found.call.adapter.question.type].append(found)
    for kind, calls in by_type.items():
        faults = Counter(fault for found in calls for fault in _faults(found))
        told = "; ".join(f"{fault} ({n} of {len(calls)})" for fault, n in faults.most_common(3))
        fields = ", ".join(("model", "usage", *calls[0].call.adapter.documented))
        yield _finding(f"{kind} reply", fields, told or "all present and valid", not faults)


def _faults(found: Observed) -> Iterator[str]:
    if found.fault or not found.reply:
        yield found.fault or ""
        return
    adapter, body = found.call.adapter, found.reply.body
    answer, usage = adapter.answer_in(body), body.get("usage")
    yield from (f'no "{name}"' for name in ("model", "usage") if not body.get(name))
    yield from (f'no "{name}"' for name in adapter.documented if answer.get(name) is None)
    counts = (
        [v for k, v in usage.items() if k.endswith("_tokens")] if isinstance(usage, dict) else []
    )
    if any(type(value) is not int for value in counts if value is not None):
        yield "token counts are not whole numbers"
    if "json" not in found.reply.content_type.lower():
        yield "the Content-Type is not JSON"
    try:
        json.dumps(body, allow_nan=False)
    except ValueError:
        yield "NaN or infinity, which JSON does not allow"
    if adapter.answer_count(body) > 1:
        yield "answers that were not asked for"
    stated, labels = answer.get("probabilities"), adapter.question.labels
    if (
        adapter.question.type == "choice"
        and isinstance(stated, dict)
        and set(stated) != set(labels)
    ):
        yield "options are spelt otherwise than they were sent"
    p = found.parsed.p if found.parsed else None
    if "score" in adapter.documented and isinstance(p, list):
        expected, score = float(np.arange(len(p)) @ p), answer.get("score")
        if not isinstance(score, int | float) or not abs(score - expected) <= 0.02 * len(p):
            yield "score is not the expected level"
        if "legend" in adapter.documented and not _is_legend(answer.get("legend"), len(p)):
            yield "legend does not number the levels from 0"


def _extras(seen: Sequence[Observed]) -> Iterator[Finding]:
    """Gateways add fields of their own, so these are listed and not held against the API."""
    names = {
        name for f in seen if f.reply for name in f.reply.body if name != f.call.adapter.envelope
    }
    if extra := sorted(filter(_FIELD_NAME.fullmatch, names - {"model", "usage"})):
        yield _finding("further fields", "", some(extra, 10))


def _is_legend(legend: object, levels: int) -> bool:
    return isinstance(legend, dict) and set(legend) == set(map(str, range(levels)))


def _confidence(seen: Sequence[Observed]) -> Iterator[Finding]:
    formulas = {
        "choice": "(K·top - 1) / (K - 1)",
        "score": "1 - mean distance from the top level / D",
        "number": "the top probability",
    }
    gaps = defaultdict(list)
    for found in seen:
        question, parsed = found.call.adapter.question, found.parsed
        if parsed and "confidence" in found.call.adapter.documented:
            due = float(confidence(question.type, np.array([parsed.p]))[0])
            slack = confidence_slack(question.type, len(question.labels))
            gaps[question.type].append(
                parsed.confidence is None or abs(parsed.confidence - due) > slack
            )
    for kind, off in gaps.items():
        observed = f"off the formula in {sum(off)} of {len(off)}" if any(off) else "follows it"
        yield _finding(f"{kind} confidence", formulas[kind], observed, not any(off))


def _version(requested: str, served: list[str], pinned: bool, pin_works: bool | None) -> Finding:
    if pinned:
        observed = f"pinned to {requested}"
    elif len(served) > 1:
        observed = f"the name moved during the probe: {some(served)}"
    elif pin_works:
        observed = f'an alias; pin it with model = "{without_provider(served[0])}"'
    elif pin_works is None:
        observed = "the reply only echoes the name, so a change of version cannot be seen"
    else:
        observed = f"only a moving alias: {served[0]} answered, and cannot be asked for"
    return _finding(
        "version", "can be pinned", observed, pinned or (bool(pin_works) and len(served) == 1)
    )


def _noise(seen: Sequence[Observed], cutoff: float) -> tuple[Noise, Finding]:
    """For several options, it follows the probability of the one that is likeliest on average."""
    runs = defaultdict(list)
    for found in seen:
        if found.call.test == "repeat" and found.parsed:
            runs[found.call.item].append(found.parsed.p)
    items = []
    for answers in (np.array(run) for run in runs.values() if len(run) > 1):
        items.append(answers if answers.ndim == 1 else answers[:, answers.mean(axis=0).argmax()])
    middle = [_MID_RANGE[0] <= item.mean() <= _MID_RANGE[1] for item in items]
    flipped = sum(len(set(item >= cutoff)) > 1 for item in items)
    noise: Noise = {
        "repeat_sd": _pooled_sd(items),
        "repeat_sd_mid_range": _pooled_sd([i for i, m in zip(items, middle, strict=True) if m]),
        "repeat_sd_near_ends": _pooled_sd([i for i, m in zip(items, middle, strict=True) if not m]),
        "flipped": flipped,
    }
    pairs = [a != b for item in items for a, b in combinations(item >= cutoff, 2)]
    observed = f"{flipped} of {count(len(items), 'case')} fell on both sides of {cutoff:g}"
    observed += f"; a repeat flips {np.mean(pairs):.1%} of decisions" if pairs else ""
    return noise, _finding("flips at the cutoff", "", observed)


def _pooled_sd(items: Sequence[Floats]) -> float | None:
    freedom = sum(len(item) - 1 for item in items)
    squares = sum(float(((item - item.mean()) ** 2).sum()) for item in items)
    return round(float((squares / freedom) ** 0.5), 12) if freedom else None


def _repeatability(noise: Noise, published: float | None) -> Finding:
    spreads = {
        "": noise["repeat_sd"],
        "mid-range ": noise["repeat_sd_mid_range"],
        "near the ends ": noise["repeat_sd_near_ends"],
    }
    told = [f"{name}{spread:.4f}" for name, spread in spreads.items() if spread is not None]
    sd = noise["repeat_sd"]
    holds = None if published is None or sd is None else sd <= _SD_ALLOWANCE * published
    documented = "" if published is None else f"{published:g}"
    return _finding("SD between identical calls", documented, ", ".join(told) or "none", holds)


def _rounding(seen: Sequence[Observed]) -> Finding:
    values = np.array([f.parsed.p for f in seen if f.parsed and isinstance(f.parsed.p, float)])
    if not len(values):
        return _finding("rounding", "", "no valid answer to a truth question")
    places = next((k for k in range(1, 7) if np.allclose(values, values.round(k), 0, 1e-12)), None)
    told = count(places, "decimal") if places else "not rounded"
    return _finding("rounding", "", f"{told}, from {values.min():.4g} to {values.max():.4g}")


def _sensitivity(seen: Sequence[Observed]) -> Iterator[Finding]:
    answers = {
        (f.call.test, f.call.adapter.question.type, f.call.item): np.array(f.parsed.p)
        for f in seen
        if f.parsed
    }
    for test, name in (("reordered", "option order"), ("negated", "negating the question")):
        gaps = [
            float(np.abs(answers["fields", kind, item] - (p[::-1] if p.ndim else 1 - p)).max())
            for (own, kind, item), p in answers.items()
            if own == test and ("fields", kind, item) in answers
        ]
        if gaps:
            yield _finding(
                name, "", f"moves a probability by {np.mean(gaps):.3f}, at most {max(gaps):.3f}"
            )
