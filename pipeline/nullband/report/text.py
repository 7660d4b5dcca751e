"""Results as plain text for the terminal."""

from collections.abc import Iterable, Sequence

from nullband.core.question import round_key
from nullband.core.rows import of_measurement
from nullband.core.suggestions import wrap
from nullband.report import (
    agreement,
    clearance,
    facts,
    gates,
    mistakes,
    rate,
    samples,
    slices,
    slips,
    variants,
    words,
)
from nullband.report import cascade_words as cascade
from nullband.report.columns import columns
from nullband.report.names import CLEARANCES, GUIDED
from nullband.report.numbers import error_and_band, fixed, percent, span, whole
from nullband.schemas import Tables, VerdictRow

WIDTH = 100
_MARKS = {"cleared": "✓", "failed": "✗", "undecided": "?"}
_GROUPS_LISTED = 12


def reading(title: str, tables: Tables, notes: Sequence[str]) -> str:
    """The full reading of one set of pairs, on about one screen."""
    [v] = tables["verdicts"]
    sections = _agreement(v, tables) if agreement.is_judge(v) else _calibration(v, tables)
    said = agreement.warnings(v) if agreement.is_judge(v) else _warnings(v, tables)
    true_rate = rate.lines(tables["rates"], WIDTH)
    blocks = [_clearance(title, v, tables), true_rate, *sections, _gate_lines(tables)]
    blocks.append(_wrapped([*said, *notes]))
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _calibration(v: VerdictRow, tables: Tables) -> list[list[str]]:
    return [
        _verdict(v, tables),
        columns([(f"{_MARKS[state]} {name}", state, why) for name, state, why in words.hurdles(v)]),
        _baselines(tables) + _wrapped([words.agreement(v), words.recalibration(v, tables)]),
        _wrapped([f"{words.review(tables, v['signal']) or ''} {_buckets(v, tables)}".strip()]),
        _subgroups(tables),
        _groups(v, tables),
    ]


def _agreement(v: VerdictRow, own: Tables) -> list[list[str]]:
    said = " ".join([*agreement.sentences(v, own), agreement.NO_CALIBRATION])
    cells = agreement.confusion_cells(v, own)
    return [
        [f"Agreement   {agreement.headline(v)}", *_wrapped([said])],
        columns(cells, right=list(range(1, len(cells[0]) - 1))) if cells else [],
        _groups(v, own),
        agreement.not_listed(own),
    ]


def _groups(v: VerdictRow, own: Tables) -> list[str]:
    if not (cells := agreement.group_cells(own)):
        return []
    if len(cells[0]) == 3:
        return columns(cells, right=[1])
    return [*columns(cells, right=[1, 3]), agreement.past_the_cutoff(v)]


def _gate_lines(own: Tables) -> list[str]:
    lines = slices.gate_lines(own)
    return [*_wrapped([slices.advice(own)]), *(f"  {line}" for line in lines)] if lines else []


def _warnings(v: VerdictRow, own: Tables) -> list[str]:
    return [*(words.inversions(own) if v["n"] else []), *words.warnings(v, own)]


def round_summary(tables: Tables) -> str:
    """Each measurement's clearance and verdict, and then what there is to say about the round."""
    [round_] = tables["rounds"]
    name, blocks = round_key(round_["round"], round_["question_name"]), []
    for v in tables["verdicts"]:
        own = of_measurement(tables, v)
        title = f"{name} · {measurement_name(v, tables)}"
        blocks.append(_clearance(title, v, own))
        if agreement.is_judge(v):
            blocks += [*_agreement(v, own), _wrapped(agreement.warnings(v))]
        else:
            blocks.append(_verdict(v, own) + _wrapped(_warnings(v, own)))
            blocks.append(_groups(v, own))
        blocks.append(_wrapped([slips.advice(own.get("forecasts", []))]))
        blocks += [_gate_lines(own), _samples(own)]
        blocks.append(rate.lines(own["rates"], WIDTH))
    blocks = blocks or [
        [f"{name}   NO VERDICT", *_wrapped([facts.no_verdict(tables), _guided(tables)])],
        rate.lines(tables["rates"], WIDTH),
    ]
    blocks += _variants(tables)
    blocks.append(_cascade(name, tables))
    blocks.append(_wrapped([*slips.sentences(tables), slips.split_cases(tables, with_ids=True)]))
    audits = [] if tables.get("gate_certificates") else gates.audits(tables)
    about = [*audits, *facts.labellings(tables), *facts.teachers(tables)]
    blocks.append(_wrapped([*about, facts.cleanup(tables) if round_["sealed"] else None]))
    return "\n\n".join("\n".join(block) for block in blocks if block)


def measurement_name(v: VerdictRow, tables: Tables) -> str:
    return version_name(tables, v.get("model") or "", v.get("served_model"))


def version_name(tables: Tables, model: str, served: str | None) -> str:
    """The version is named only where it tells two measurements apart."""
    several = sum(row.get("model") == model for row in tables["verdicts"]) > 1
    return f"{model} ({served})" if several else model


def _clearance(title: str, v: VerdictRow, own: Tables) -> list[str]:
    headline = f"{title}   {CLEARANCES[v['clearance']].upper()}"
    pointer = None if v["clearance"] == "certified" else mistakes.pointer(v, own)
    if "nullband mistakes" in (clearance.next_step(v, own) or ""):
        pointer = None
    return [headline, *_wrapped([*clearance.paragraphs(v, own), pointer, _guided(own)])]


def _cascade(name: str, tables: Tables) -> list[str]:
    if not tables.get("cascade"):
        return []
    cells = cascade.cells(tables)
    return [
        f"{name} · cascade   {cascade.headline(tables).upper()}",
        *_wrapped(cascade.sentences(tables)),
        *(columns([cascade.HEADER, *cells], right=[1, 2]) if cells else []),
    ]


def _samples(own: Tables) -> list[str]:
    if not (rows := own.get("samples")):
        return []
    table = samples.cells(rows)
    return [
        samples.TITLE,
        *columns(table, range(len(table[0]))),
        *_wrapped(samples.sentences(rows)),
    ]


def _variants(tables: Tables) -> list[list[str]]:
    blocks = []
    for model, rows in variants.shown(tables).items():
        table = variants.cells(rows)
        said = _wrapped(variants.sentences(rows, tables))
        blocks.append([variants.title(model), *columns(table, range(2, len(table[0]))), *said])
    return blocks


def _guided(tables: Tables) -> str | None:
    return GUIDED if facts.is_guided(tables) else None


def _verdict(v: VerdictRow, own: Tables) -> list[str]:
    round_ = next(iter(own.get("rounds", [])), None)
    headline = f"Calibration   {words.HEADLINES[v['verdict']].upper()}"
    if words.beside_a_certificate(v):
        headline += ", which does not affect the certificate"
    said = [
        *words.sentences(v),
        words.beside_a_certificate(v),
        words.next_step(v, round_, own.get("models", [])),
    ]
    return [headline, *_wrapped(said)]


def _wrapped(sentences: Iterable[str | None]) -> list[str]:
    return [line for text in filter(None, sentences) for line in wrap(text, WIDTH)]


def _baselines(tables: Tables) -> list[str]:
    rows = [("", "Brier", "gain (95% interval)", "calibration error")]
    for row in tables["baselines"]:
        gain = f"{fixed(row['gain'], 4, '+')} ({span(row['gain_low'], row['gain_high'], 4, '+')})"
        name = words.PREDICTORS[row["predictor"]]
        error = error_and_band(row["ece"], row["band"])
        rows.append((name, fixed(row["brier"], 4), "" if row["gain"] is None else gain, error))
    return columns(rows)


def _buckets(v: VerdictRow, tables: Tables) -> str:
    parts = [
        f"review {percent(row['share'])}"
        if row["bucket"] == "review" or row["cutoff"] is None
        else f"{words.cut(row['bucket'], row['cutoff'], v)}: {percent(row['share'])}, "
        f"{whole(row['errors'])} wrong"
        for row in tables["buckets"]
    ]
    return f"Buckets, with no promise: {'; '.join(parts)}."


def _subgroups(tables: Tables) -> list[str]:
    rows = sorted(
        tables["subgroups"], key=lambda row: (row["verdict"] != "miscalibrated", -row["n"])
    )
    lines = columns(
        [
            (
                " ".join(f"{row['name']}: {row['value']}".split())[:40],
                whole(row["n"]),
                words.HEADLINES[row["verdict"]].lower(),
                error_and_band(row["ece"], row["band"]),
            )
            for row in rows[:_GROUPS_LISTED]
        ],
        right=[1],
    )
    if len(rows) > _GROUPS_LISTED:
        lines.append(f"  and {len(rows) - _GROUPS_LISTED} more groups")
    return lines
