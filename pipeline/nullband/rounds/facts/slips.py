"""What a round's repeats show about its labellers: the tables `slips` and `split_cases`."""

import polars as pl

from nullband.core.rows import Row
from nullband.core.values import fold
from nullband.rounds.frozen import OpenRound
from nullband.rounds.repeats import marked_cases
from nullband.stats.cells import Ints
from nullband.stats.cutoffs.appeals import NO_LOOK
from nullband.stats.slips import slip_rate

_LABELS = ("first_label", "second_label", "third_label")


def slip_tables(round_: OpenRound, looks: pl.DataFrame) -> dict[str, list[Row]]:
    """`looks` is the table of that name, which has no case whose answer is held."""
    cases = _side_by_side(looks)
    if round_.settings.purpose == "pilot":
        places = {label: place for place, label in enumerate(round_.settings.question.labels)}
        codes = pl.col(_LABELS).replace_strict(places, default=NO_LOOK, return_dtype=pl.Int64)
        rows = [_measured(cases.select(codes).to_numpy())]
    else:
        rows = [
            _measured(own.labels, own.marks)
            | {"model": model, "appeals": own.repeats.appeals, "appeals_won": own.repeats.won}
            | {"decoys": own.repeats.decoys, "decoys_turned": own.repeats.turned}
            for model, own in marked_cases(round_).items()
        ]
    first, second, third = map(pl.col, _LABELS)
    split = cases.filter(first != second).with_columns(unsettled=(second != third).fill_null(False))
    return {
        "slips": [row for row in rows if row["repeats"]],
        "split_cases": split.sort(~pl.col("unsettled"), "case_id").to_dicts(),
    }


def _measured(labels: Ints, marks: Ints | None = None) -> Row:
    pairs = labels[(labels[:, :2] >= 0).all(axis=1)]
    counts = {"repeats": len(pairs), "differing": int((pairs[:, 0] != pairs[:, 1]).sum())}
    return counts | slip_rate(labels, marks).named("slip_rate")


def _side_by_side(looks: pl.DataFrame) -> pl.DataFrame:
    """A row for each case, with the looks that count."""
    counting = looks.filter(~pl.col("exposed"), pl.col("label").is_not_null())
    names = {name: fold(name) for name in counting["labeller"].drop_nulls().unique()}
    return counting.group_by("case_id").agg(
        *(
            pl.col("label").filter(pl.col("look") == look).first().alias(name)
            for look, name in enumerate(_LABELS, 1)
        ),
        people=pl.col("labeller").replace(names).drop_nulls().n_unique(),
    )
