"""A generated study in which first looks slip."""

from random import Random

from nullband.stages import answers, judgements
from tests.support.guided import ANALYSIS, pool
from tests.support.studies import SEALING

ASKING = (*SEALING, answers.answers, judgements.judgements)
COLUMNS = ["label", "again", "third"]
OTHER = {"yes": "no", "no": "yes"}
LABEL = {"yes": "true", "no": "false"}


def slipping(n=120, every=10):
    """The model is always right. Some first looks are slips, and no later look is."""
    for number, row in enumerate(pool(n)):
        truth = "yes" if float(row["probability"]) > 0.5 else "no"
        first = OTHER[truth] if number % every == 0 else truth
        yield row | {"label": first, "again": truth, "third": truth}


def careless(n, rate=0.2):
    """The model is always right, and every look slips by the same chance."""
    rng = Random(1)
    for row in slipping(n):
        truth = row["again"]
        row["probability"] = 0.95 if truth == "yes" else 0.05
        yield row | {name: OTHER[truth] if rng.random() < rate else truth for name in COLUMNS}


def appealing(project, rows=None, **settings):
    first = {"labels": "cases.csv", "appeals": True} | settings
    return project.fill(rows or slipping(), analysis=ANALYSIS, rounds={"first": first})
