"""A back-test takes from the study's label file just what a person would have been asked for."""

import numpy as np
import polars as pl

from nullband.ledger.records import FROM_STUDY
from nullband.rounds.draw.designs import MOST_LOOKS, HashOrder
from nullband.rounds.frozen import OpenRound
from nullband.rounds.guided import Pool
from nullband.rounds.labels.label_files import fixed_study_labels
from nullband.rounds.labels.looks import due_looks, record_looks
from nullband.rounds.repeats import looks_to_spare
from nullband.stats.cutoffs.ladder import UNKNOWN
from nullband.stats.judgements import LATER_LOOKS


def back_test(
    round_: OpenRound, level: float, audits: pl.Series
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """What the walk takes from the round's label file, up to the first label that it lacks.

    That is the rows that it picks and, with appeals, each later `look` that falls due.
    """
    rows, pool, labels = fixed_study_labels(round_), Pool(round_), round_.settings.question.labels
    given = pool.ids.to_frame().join(rows, on="case_id", how="left", maintain_order="left")
    walk, picked, later = pool.walk(level), list[int](), list[tuple[str, int, str]]()

    def look_at(case: int, column: str = "label") -> int | None:
        label = given[column][case] if column in given else None
        return labels.index(label) if label else None

    while True:
        if round_.settings.later_columns and (due := walk.due_looks()[:1]):
            looks = walk.later[due]
            number = int(looks[0, 0] != UNKNOWN)
            if (label := look_at(due[0], LATER_LOOKS[number])) is None:
                break
            looks[0, number] = label
            walk.learn_later(np.array(due), looks)
            later.append((pool.ids[due[0]], 2 + number, labels[label]))
        elif new := walk.run(look_at, most=1):
            picked += new
        else:
            break
    unlabelled = round_.state.cases(ids=audits, where=~pl.col("reached"))["case_id"]
    wanted = pl.concat([pool.ids.gather(picked), unlabelled]).to_frame()
    schema = pl.Schema({"case_id": pl.String, "look": pl.Int64, "label": pl.String})
    return (
        wanted.join(rows, on="case_id", maintain_order="left"),
        pl.DataFrame(later, schema, orient="row"),
    )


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
    second, third = LATER_LOOKS
    label = pl.when(look=2).then(second).otherwise(third)
    while (due := due_looks(round_)).height:
        rows = fixed_study_labels(round_).select("case_id", *LATER_LOOKS)
        due = due.join(rows, "case_id", maintain_order="left")
        if (given := due.select("case_id", "look", label=label).drop_nulls()).is_empty():
            return
        seal_from_file(round_, given)


def seal_from_file(round_: OpenRound, looks: pl.DataFrame) -> None:
    """Each `label` is a `look` at its `case_id` that fell due. One that is there already stays."""
    if looks.is_empty():
        return
    with round_.writing() as entry:
        fresh = looks.join(entry.state.looks(), ["case_id", "look"], "anti", maintain_order="left")
        unnamed = fresh.with_columns(labeller=pl.lit(""), blind_labeller=pl.lit(None, pl.String))
        record_looks(round_, entry, unnamed, source=FROM_STUDY)
