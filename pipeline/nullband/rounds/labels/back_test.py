"""Sealing from a label file that has three looks at each case, as each of them falls due."""

import polars as pl

from nullband.ledger.records import FROM_STUDY
from nullband.rounds.draw.designs import MOST_LOOKS, HashOrder, looks_to_spare
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.label_files import fixed_study_labels
from nullband.rounds.labels.looks import due_looks, record_looks
from nullband.stats.judgements import LATER_LOOKS


def next_first_looks(round_: OpenRound) -> pl.DataFrame:
    """The file's rows for a random round's next cases: as many as could each have all looks."""
    open_ = round_.state.cases(where=~pl.col("reached"))
    wanted = HashOrder(round_).to_label().join(open_, on="case_id", maintain_order="left")
    rows = wanted.select("case_id").join(
        fixed_study_labels(round_), on="case_id", maintain_order="left"
    )
    spare = looks_to_spare(round_)
    return rows if spare is None else rows.head(spare // MOST_LOOKS)


def seal_later_looks(round_: OpenRound) -> None:
    """A look that the file lacks stays due, and a person can give it."""
    if due_looks(round_).is_empty():
        return
    rows = fixed_study_labels(round_).select("case_id", *LATER_LOOKS)
    for look, column in enumerate(LATER_LOOKS, 2):
        due = due_looks(round_).filter(look=look).join(rows, "case_id", maintain_order="left")
        seal_from_file(round_, due.drop_nulls(column).select("case_id", "look", label=column))


def seal_from_file(round_: OpenRound, looks: pl.DataFrame) -> None:
    """Each `label` is a `look` at its `case_id` that fell due. One that is there already stays."""
    if looks.is_empty():
        return
    with round_.writing() as entry:
        fresh = looks.join(entry.state.looks(), ["case_id", "look"], "anti", maintain_order="left")
        unnamed = fresh.with_columns(labeller=pl.lit(""), blind_labeller=pl.lit(None, pl.String))
        record_looks(round_, entry, unnamed, source=FROM_STUDY)
