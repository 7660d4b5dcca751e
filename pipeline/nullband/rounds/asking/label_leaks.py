"""Columns that give the label away. A model that is sent one is not tested on the text."""

from collections.abc import Mapping
from contextlib import suppress

import polars as pl

from nullband.core.errors import NullbandError
from nullband.privacy import Redacted
from nullband.privacy.fields import BUILT_IN
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.label_files import study_labels
from nullband.stats.giveaways import gives_label_away

MOST_CASES = 20_000


def giveaways(round_: OpenRound, payloads: Mapping[str, Redacted]) -> list[str]:
    """The projected columns, or fields of the user's function, that fix the known labels."""
    projection, corpus = round_.settings.projection, round_.corpus
    texts = round_.columns()["text"]
    columns = [] if projection.build else [f for f in projection.fields if f not in BUILT_IN]
    if len(texts) > 1 and {"text", "excerpt"} & set(projection.fields):
        columns += texts
    if not columns and not projection.build:
        return []
    known = _known_labels(round_)
    if projection.build:
        known = known.filter(pl.col("case_id").is_in(list(payloads)))
    known = known.sample(min(known.height, MOST_CASES), seed=0)
    known = known.with_columns(text=corpus.text_hashes(known["case_id"])).drop_nulls("text")
    known = known.unique("text", keep="first", maintain_order=True)
    values = {name: corpus.groups(known["case_id"], name).to_list() for name in columns}
    if projection.build:
        sent = [payloads[case].data for case in known["case_id"]]
        values |= {name: [repr(data[name]) for data in sent] for name in next(iter(sent), ())}
    return [name for name, cells in values.items() if gives_label_away(cells, known["label"])]


def _known_labels(round_: OpenRound) -> pl.DataFrame:
    """Sealed or still in a file, from each round that asks the same question."""
    found = [pl.DataFrame(schema=dict.fromkeys(("case_id", "label"), pl.String))]
    for other in map(round_.other, dict.fromkeys([round_.name, *round_.study.rounds])):
        if other.settings.question == round_.settings.question:
            found.append(other.state.cases("label", where=pl.col("sealed")))
            if other.settings.labels:
                with suppress(NullbandError):  # Sealing reports a file that is missing or faulty.
                    found.append(study_labels(other).select("case_id", "label"))
    return pl.concat(found).unique("case_id", keep="first", maintain_order=True)
