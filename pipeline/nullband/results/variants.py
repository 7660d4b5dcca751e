"""A pilot's variants side by side, each on the labels as they are now."""

import polars as pl

from nullband.core.rows import Row
from nullband.ledger.records import Record
from nullband.ledger.variants import Variant
from nullband.results.forecasts import forecast_rows, headline
from nullband.rounds.frozen import OpenRound, thawed
from nullband.rounds.variants import numbered, pairs_of
from nullband.stats.intervals import share_of
from nullband.stats.judgements import judge

_NAMES = {"prompt_text": "prompt", "system_text": "system prompt", "system": "system prompt"}


def variant_tables(round_: OpenRound, slip_rate: float | None) -> dict[str, list[Row]]:
    tables: dict[str, list[Row]] = {"variants": [], "variant_changes": []}
    for model in round_.state.facts.variants:
        variants = numbered(round_, model)
        pairs = {number: pairs_of(round_, model, own) for number, own in variants.items()}
        for number, own in variants.items():
            key = {"model": model, "variant": number}
            current = own is round_.state.variant(model)
            row = key | _figures(round_, own, pairs[number], current, slip_rate)
            row |= {
                "current": current,
                "wording": _wording(own),
                "cost_usd": _cost(round_, model, number),
            }
            if before := variants.get(number - 1):
                changes = _changes(pairs[number - 1], pairs[number])
                mended = changes.filter(change="mended").height
                row |= {"changed": ", ".join(_changed(before, own))}
                if row["n"]:
                    row |= {"mended": mended, "broke": changes.height - mended}
                tables["variant_changes"] += [key | change for change in changes.to_dicts()]
            tables["variants"].append(row)
    return tables


def _figures(
    round_: OpenRound, variant: Variant, pairs: pl.DataFrame, current: bool, slip_rate: float | None
) -> Row:
    if pairs.is_empty():
        return {"n": 0}
    judged = judge(pairs, round_.settings.question)
    analysis = thawed(variant.settings)["analysis"]
    forecasts = forecast_rows(round_.study, judged, analysis, slip_rate, brief=not current)
    agreement = share_of(judged.agrees, judged.design).named("agreement")
    return {"n": pairs.height} | agreement | headline(forecasts)


def _cost(round_: OpenRound, model: str, number: int) -> float | None:
    """Answers that several variants share were paid for by the first of them."""
    entries = [own.entry for own in numbered(round_, model).values()]
    entry = entries[number - 1]
    if not (cost := round_.state.cost(model, entry)):
        return None
    return 0.0 if entry in entries[: number - 1] else cost


def _changes(before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    earlier = before.select("case_id", earlier_answer="answer")
    both = after.select("case_id", "label", "answer").join(
        earlier, on="case_id", maintain_order="left"
    )
    right, was_right = (pl.col(name) == pl.col("label") for name in ("answer", "earlier_answer"))
    change = pl.when(right).then(pl.lit("mended")).otherwise(pl.lit("broke"))
    return both.filter(right != was_right).with_columns(change=change)


def _wording(variant: Variant) -> str | None:
    identity = variant.record["identity"]
    if "model" not in identity or identity["kind"] in ("python", "recorded"):
        return None
    asked = variant.settings["question"]["text"]
    return str(identity.get("prompt_text") or identity.get("wording") or asked)


def _changed(before: Variant, after: Variant) -> list[str]:
    """The names of what differs. Only a file of answers can change without a trace in them."""
    was, now = (_described(own) for own in (before, after))
    differing = [_NAMES.get(key, key) for key in was | now if was.get(key) != now.get(key)]
    return list(dict.fromkeys(differing)) or ["answers"]


def _described(variant: Variant) -> Record:
    held, sources = thawed(variant.settings), variant.settings.get("sources", {})
    projection, gates = held["projection"], held["gates"]
    return {
        **variant.record["identity"],
        "code": list(variant.record.get("sources", {}).values()),
        **{key: held.get(key) for key in ("question", "ruler", "analysis")},
        "projection": (projection, sources.get(projection.build)),
        "gates": [(gate, sources.get(gate.function)) for gate in gates],
    }
