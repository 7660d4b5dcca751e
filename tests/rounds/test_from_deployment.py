"""Rounds on a deployment's random sample, and models that learn its other labels.

All traffic is generated, and a function of the text stands in for the labeller.
"""

from random import Random
from string import ascii_lowercase

import pytest

from nullband.certification.writing import write_policy
from nullband.core.errors import NullbandError
from nullband.core.question import audit_draw
from nullband.deployment.watching import clear
from tests.support.deployments import Live, day
from tests.support.studies import MEASURING, SEALING

pytestmark = pytest.mark.slow
STEPS = SEALING + MEASURING[:2]


class Loop(Live):
    """Its texts are no near-copies of each other."""

    def arrive(self, *groups):
        rng, rows = Random(self.arrived), []
        for size, odds, true in groups:
            for _ in range(size):
                word = "".join(rng.choices(ascii_lowercase, k=8))
                text = f"Note {word} has odds {odds}, and is {true}.".lower()
                rows.append({"id": f"n{self.arrived + len(rows)}", "text": text, "desk": word[0]})
        self.arrived += len(rows)
        self.project.save("in.csv", rows)

    def label_all(self, where="1", source="page"):
        with self.deployment.questions[0].log() as log, log.writing():
            sql = f"SELECT row, text FROM latest WHERE place NOT NULL AND label IS NULL AND {where}"
            for row, text in log.rows(sql).fetchall():
                log.add_label(row, str("is true" in text).lower(), "ana", source=source)

    def labelled_day(self, number, *groups):
        self.run(number, *groups)
        self.label_all()

    def again(self, name="again", steps=STEPS, **settings):
        rounds = self.project.settings["rounds"] | {name: {"from_deployment": "live"} | settings}
        self.project.set(rounds=rounds)
        summary = self.project.run(name, steps)
        assert not summary.problems
        return self.project.round(name)

    def add_model(self, name, **entry):
        self.project.set(models=self.project.settings["models"] | {name: entry})

    def put_in_force(self, model, name="again"):
        write_policy(
            self.project.round(name),
            self.project.root / "policy.json",
            model=model,
            audit_share=0.3,
        )
        clear(self.deployment, "certified again")

    def sampled(self, where="1", share=0.3):
        ids = (row["case_id"] for row in self.rows(where))
        return {case for case in ids if audit_draw("question", case) < share}


@pytest.fixture
def loop(project, vendor):
    return Loop(project, vendor)


def drawn(round_):
    return set(round_.state.cases()["case_id"])


def test_retraining_ends_an_alarm_with_no_new_labelling(loop):
    loop.labelled_day(1, (30, 96, True), (30, 4, False))
    loop.labelled_day(2, (100, 96, False), (100, 4, True))
    loop.labelled_day(3, (150, 96, False), (150, 4, True))
    assert loop.standing.state == "halted"
    loop.add_model("own", kind="local", train_on=["live", "first"])
    round_ = loop.again(models=["m", "own"])
    assert drawn(round_) == loop.sampled(f"day >= '{day(2)}'")
    learned = round_.state.facts.training["own"]["cases"]
    assert len(learned) == 80 + 300 - len(loop.sampled(f"day = '{day(3)}'"))
    assert not loop.sampled() & set(learned)
    with pytest.raises(NullbandError):
        loop.put_in_force("m")
    loop.put_in_force("own")
    loop.run(4, (20, 96, False))
    assert loop.standing.state == "running"
    assert {row["decision"] for row in loop.rows(f"day = '{day(4)}'")} == {"reject"}
