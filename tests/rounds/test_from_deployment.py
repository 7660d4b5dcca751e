"""Rounds on a deployment's random sample, and models that learn its other labels.

All traffic is generated, and a function of the text stands in for the labeller.
"""

import json
from random import Random
from string import ascii_lowercase

import pytest

from nullband.certification.writing import write_policy
from nullband.core.errors import NullbandError
from nullband.core.question import audit_draw
from nullband.deployment.watching import clear
from nullband.rounds.asking.training import load_model
from nullband.rounds.tries import next_tries, tries_of
from tests.support.deployments import Live, day
from tests.support.studies import MEASURING, SEALING
from tests.support.vendor import reply_to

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
    assert not next_tries(loop.project.round("first"))
    learned = round_.state.facts.training["own"]["cases"]
    assert len(learned) == 80 + 300 - len(loop.sampled(f"day = '{day(3)}'"))
    assert not loop.sampled() & set(learned)
    with pytest.raises(NullbandError):
        loop.put_in_force("m")
    loop.put_in_force("own")
    loop.run(4, (20, 96, False))
    assert loop.standing.state == "running"
    assert {row["decision"] for row in loop.rows(f"day = '{day(4)}'")} == {"reject"}


def test_a_new_version_is_certified_from_the_command_line(loop, nullband):
    loop.run(1, (200, 96, True), (200, 4, False))
    loop.label_all("row % 2", source="api")
    loop.label_all()
    loop.vendor.reply = lambda request: reply_to(request) | {"model": "jev-1.14.0"}
    loop.labelled_day(2, (10, 96, True))
    assert 'from_deployment = "live"' in loop.standing.next
    loop.add_model("newer", **loop.vendor.entry(model="jev-1.14.0"))
    loop.again(steps=(), models=["newer"])
    study = ("--study", loop.project.root)
    assert nullband("run", "again", *study).status == 0
    outside = len(loop.sampled("source = 'api'"))
    panel = next(loop.project.study.reports("again").glob("*.html")).read_text()
    assert f"{outside} labels came by the API" in panel
    sql = "select deployment, first_day, labels_by_api from rounds where round = 'again'"
    assert f"live,{day(1)},{outside}" in nullband("sql", sql, "--csv", *study).out
    loop.labelled_day(3, (10, 96, True))  # A finished round stays up to date.
    told = json.dumps(json.loads(nullband("status", "again", "--json", *study).out))
    assert "nullband policy again --out policy.json" in told
    nullband("policy", "again", "--out", loop.project.root / "policy.json", *study)
    assert loop.standing.next == "nullband clear live --reason TEXT"
    clear(loop.deployment, "certified again")
    loop.run(4, (10, 96, True))
    assert {row["decision"] for row in loop.rows(f"day = '{day(4)}'")} == {"accept"}


def test_drift_ends_in_new_cutoffs_for_the_deployed_model_as_a_later_try(loop):
    loop.labelled_day(1, (300, 96, True), (100, 4, False))
    loop.again(steps=SEALING)  # Written before the alarm, as the sensor would seal it.
    loop.labelled_day(2, (150, 96, False), (250, 99, True), (150, 4, False))
    loop.labelled_day(3, (150, 96, False), (100, 99, True), (150, 4, False))
    loop.labelled_day(4, (150, 96, False), (100, 99, True), (150, 4, False))
    assert loop.standing.state == "halted"
    round_ = loop.again()
    assert round_.stretch_drawn.first_day > day(1).isoformat()
    assert drawn(round_) == loop.sampled(f"day >= '{round_.stretch_drawn.first_day}'")
    [own] = tries_of(round_).values()
    assert (own.number, own.up_to) == (2, None)
    with pytest.raises(NullbandError, match="since is before the alarm"):
        loop.again("hopeful", since=day(1).isoformat())
    loop.put_in_force("m")
    loop.run(5, (1, 96, False), (1, 99, True))
    decided = {row["probability"]: row["decision"] for row in loop.rows(f"day = '{day(5)}'")}
    assert decided[0.99] == "accept" != decided[0.96]


def test_a_chosen_start_costs_a_try_and_cannot_be_moved_afterwards(loop):
    loop.labelled_day(1, (100, 96, True))
    loop.labelled_day(2, (100, 96, True), (100, 4, False))
    round_ = loop.again(since=day(2).isoformat())
    assert drawn(round_) == loop.sampled(f"day = '{day(2)}'")
    assert [own.number for own in tries_of(round_).values()] == [3]
    with pytest.raises(NullbandError, match="its since"):
        loop.again(steps=()).require_unchanged()


def test_review_cases_alone_certify_nothing(loop):
    loop.run(1, (200, 96, True), (200, 50, True))
    loop.label_all("decision = 'review'")
    round_ = loop.again()
    unlabelled = loop.sampled("label IS NULL") & drawn(round_)
    assert len(unlabelled) > 40
    assert loop.project.table("measurements", "again")[0]["lost"] == len(unlabelled)
    with pytest.raises(NullbandError):
        loop.put_in_force("m")
    loop.label_all()
    loop.again()
    assert loop.project.table("measurements", "again")[0]["lost"] == 0


def test_the_sample_ends_where_people_are_and_grows_only_with_sample(loop):
    loop.labelled_day(1, (100, 96, True))
    first = loop.sampled()
    loop.run(2, (100, 96, True))
    assert drawn(loop.again()) == first
    loop.label_all()
    assert drawn(loop.again()) == first
    assert drawn(loop.again(sample=1000)) == loop.sampled()


def test_it_ends_before_a_case_that_waits_for_the_model(loop):
    loop.labelled_day(1, (100, 96, True))
    loop.vendor.reply = lambda r: (503, {}) if "odds 50" in json.dumps(r) else reply_to(r)
    loop.labelled_day(2, (100, 96, True), (8, 50, True))
    loop.vendor.reply = reply_to
    assert drawn(loop.again()) == loop.sampled(f"day = '{day(1)}'")


def test_a_changed_share_thins_every_day_alike(loop):
    loop.labelled_day(1, (200, 96, True))
    loop.change_policy(lambda content: content.update(audit_share=0.1))
    loop.labelled_day(2, (100, 96, True), (100, 50, True))
    assert drawn(loop.again(steps=SEALING)) == loop.sampled(share=0.1)


def test_a_day_that_lost_a_text_is_left_out_and_a_result_outlives_its_texts(loop):
    loop.labelled_day(1, (100, 96, True))
    loop.labelled_day(2, (100, 96, True), (100, 4, False))
    gone = min(loop.sampled(f"day = '{day(1)}'"))
    with loop.deployment.questions[0].log() as log, log.writing():
        log.rows("DELETE FROM texts WHERE row = (SELECT row FROM cases WHERE case_id = ?)", gone)
    settings = {"projection": {"fields": ["text"], "redact_columns": ["desk"]}}
    assert drawn(loop.again(**settings)) == loop.sampled(f"day = '{day(2)}'")
    before = loop.project.table("cutoffs", "again")
    loop.project.set(
        deployments={"live": loop.project.settings["deployments"]["live"] | {"keep_text_days": 0}}
    )
    loop.run(3)
    assert not loop.rows("text NOT NULL")
    loop.again(**settings)
    assert loop.project.table("cutoffs", "again") == before
    write_policy(
        loop.project.round("again"), loop.project.root / "p.json", model="m", audit_share=0.1
    )
    assert "has odds" not in loop.project.study.ledger_path("again").read_text()
    with pytest.raises(NullbandError, match="keep_text_days"):
        loop.again("late")


def test_another_projection_reads_columns_that_no_labeller_saw(loop):
    loop.labelled_day(1, (20, 96, True))
    loop.vendor.requests.clear()
    loop.again(projection={"fields": ["text", "desk"]})
    assert loop.vendor.requests
    assert all("desk" in json.dumps(request) for request in loop.vendor.requests)


def test_copies_of_what_was_learned_are_withheld_and_equal_ids_are_not(loop):
    rows = [{"id": f"c{k}", "text": f"Note {k} has odds 50, and is true."} for k in range(80, 140)]
    loop.project.save("in.csv", rows)
    loop.labelled_day(1)
    loop.arrive((40, 96, True), (40, 4, False))
    path = loop.project.root / "in.csv"
    path.write_text(path.read_text().replace("\nn", "\nc"))  # The ids of the corpus.
    loop.labelled_day(2)
    loop.add_model("own", kind="local", train_on=["first", "live"])
    round_ = loop.again(models=["own"])
    assert set(round_.state.facts.withheld["own"]) == loop.sampled(f"day = '{day(1)}'")
    record = round_.state.facts.training["own"]
    for saved in (loop.project.root / "models").iterdir():
        saved.unlink()
    assert load_model(round_, record).version == record["version"]


def test_a_gate_is_certified_on_its_sampled_cases(loop):
    loop.labelled_day(1, (200, 96, True), (300, 4, False))
    gate = {"kind": "pattern", "pattern": "odds 4", "absent": True}
    loop.again(gates=[gate])
    [row] = loop.project.table("gate_certificates", "again")
    assert row["n"] == row["n_right"] == len(loop.sampled("decision = 'reject'"))


def test_a_later_round_may_take_its_labels(loop):
    loop.labelled_day(1, (60, 96, True))
    first = loop.again()
    loop.project.set(rounds=loop.project.settings["rounds"] | {"next": {"labels_from": "again"}})
    assert not loop.project.run("next", STEPS).problems
    assert set(loop.project.ids("judgements", "next")) == drawn(first)
    assert not loop.project.table("rounds", "next")[0]["one_look"]


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({}, "no labelled case in its random sample"),
        ({"from_deployment": "life"}, 'names no deployment "life"'),
        ({"seed": 3}, "leave out seed"),
        ({"since": "March"}, '"since"'),
        ({"question": {"text": "Is it late?"}}, "another question"),
    ],
)
def test_a_slip_is_explained(loop, settings, told):
    loop.run(1, (20, 96, True))
    with pytest.raises(NullbandError, match=told):
        loop.again(**settings)
