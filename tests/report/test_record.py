"""The record: what the policy says, on one printed page, with a saving that adds up by hand."""

import json
import re
from dataclasses import replace

import pytest
from pypdfium2 import PdfDocument
from selectolax.lexbor import LexborHTMLParser

from nullband import Policy
from nullband.certification.cascade import cascade_rows
from nullband.certification.confirming import confirm_policy
from nullband.certification.record import every_record, record_of
from nullband.report.record import record_page, saving_of
from nullband.stats.saving import Prices
from tests.certification import test_round_votes as votes
from tests.report import test_judges
from tests.report.test_every_page import faults
from tests.rounds import test_cascade, test_questions
from tests.rounds.test_from_deployment import Loop
from tests.support import appeals, guided
from tests.support.browsers import every_browser
from tests.support.policies import QUICK, changed, clear_cases, policy_of
from tests.support.server import serving
from tests.support.studies import MEASURING, SEALING, generated
from tests.support.vendor import truth_reply

ASKED = SEALING + MEASURING[:1]
COSTS = ("--error-cost", "5", "--review-cost", "2,50")


def words(html):
    return " ".join(LexborHTMLParser(html).css_first("main").text(separator=" ").split())


def written(nullband, project, *flags, name="first"):
    out = project.root / "record.html"
    nullband("report", name, "--record", "--out", out, *flags, study=project)
    return words(out.read_text("utf-8"))


def four_in_five(n=200):
    """The model is sure of 40% each way, and right. On the other 20% it is sure of nothing."""
    for k, row in enumerate(generated(n)):
        p, label = [(0.96, "yes"), (0.04, "no")][k % 2]
        yield row | {"label": label, "probability": 0.5 if k % 5 == 0 else p}


@pytest.fixture
def certified(project):
    analysis = QUICK | {"target": 0.9, "cutoff_method": "candidates"}
    project.fill(four_in_five(400), analysis=analysis).run(steps=ASKED)
    return project


def test_it_says_what_the_policy_says_and_holds_no_document(certified, nullband):
    told = nullband("policy", "first", "--out", certified.root / "p.json", study=certified)
    assert "nullband report first --record" in told.err
    policy = json.loads((certified.root / "p.json").read_text())
    assert json.loads(json.dumps(record_of(certified.round()).policy)) == policy
    said = written(nullband, certified)
    for part in (
        "Certified. The model may decide about 80% of cases alone.",
        "40% Right in at least 90% 160 of 160",
        "Is it so?",
        "400 cases: every document in cases.csv",
        f"400 labels, entered on {policy['created']}",
        "Earlier tries None",
        "nothing proves that the labels came first",
        policy["ledger_head"],
        "Signature",
    ):
        assert part in said
    assert "has odds" not in said and "accept" not in said and "saves" not in said


def test_the_saving_is_at_the_promised_accuracy_after_audits_and_the_price(certified, nullband):
    # None was wrong, but 10% of 800 may be: 200 × 2.5 + 40 × 2.5 + 80 × 5 + 1,000 × 0.01 = 1,010.
    said = written(nullband, certified, *COSTS, "--answer-cost", "0.01")
    assert (
        "it saves 1,490.00 Cases left to a person 200 × 2.5 500.00 Audits 40 × 2.5 100.00" in said
    )
    assert "80 × 5 400.00" in said and "With the model 1,010.00" in said
    said = written(nullband, certified, *COSTS, "--audit-share", "0.5")
    assert "it saves 600.00 before the model's price" in said and "a random 50%" in said
    said = written(nullband, certified, "--error-cost", "30", "--review-cost", "2.5")
    assert "it is a loss of 500.00" in said and "saves" not in said


def test_the_saving_is_what_the_policy_does_to_these_cases_at_its_target(project, nullband):
    """Worked out from the policy's own decisions, with a target that has more than one decimal."""
    analysis = QUICK | {"target": 0.8625}
    project.fill(guided.pool(400), analysis=analysis).run(steps=ASKED)
    policy_of(project)
    decided = Policy.load(project.root / "policy.json").decide(
        [float(row["probability"]) for row in project.rows]
    )
    alone = sum(decision != "review" for decision in decided) / len(decided)
    assert 0.1 < alone < 1
    each = alone * (3 - 0.05 * 3 - 0.1375 * 7) - 0.002
    costs = "--error-cost", "7", "--review-cost", "3", "--answer-cost", "0.002"
    said = written(nullband, project, *costs)
    assert "Right in at least 86.25%" in said
    saved = re.search(r"it saves ([\d,.]+)", said)[1].replace(",", "")
    assert float(saved) == pytest.approx(1000 * each, abs=0.01)


def test_it_takes_the_audits_of_the_policy_in_use_and_says_if_that_differs(certified, nullband):
    policy_of(certified)
    deployments = {"live": {"policy": "policy.json"}, "later": {"policy": "missing.json"}}
    certified.set(deployments=deployments)
    said = written(nullband, certified, *COSTS)
    assert "a random 30%" in said and "Audits 240 × 2.5" in said and "other cutoffs" not in said
    assert "a random 10%" in written(nullband, certified, "--audit-share", "0.1")
    changed(certified.root / "policy.json", lambda own: own["accept"].update(cutoff=0.5))
    assert "The policy in use, policy.json, has other cutoffs" in written(nullband, certified)
    changed(certified.root / "policy.json", lambda own: own.update(round="another"))
    said = written(nullband, certified)
    assert "a random 5%" in said and "other cutoffs" not in said


def test_a_recall_allows_errors_among_all_cases_of_its_answer(project):
    analysis = QUICK | {"recall": 0.9, "sides": "reject"}
    project.fill(clear_cases(200), analysis=analysis).run(steps=ASKED)
    facts = record_of(project.round())
    assert 'Spares at least 90% of the "yes" cases' in words(record_page(facts))
    assert saving_of(facts, Prices(1, 1)).errors == pytest.approx(500 * 0.1)


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        (("--record", "--error-cost", "1.200", "--review-cost", "2"), "no mark between thousands"),
        (("--record", "--error-cost", "1", "--review-cost", "-2"), "cost of a review"),
        (("--record", "--error-cost", "3"), "both costs"),
        (("--record", "--audit-share", "0"), "above 0"),
        (("--record", "--model", "n"), "has no answers"),
        (("--record", "--cascade"), "has no cascade"),
        (("--record", "--anonymise"), "leave out --anonymise"),
        (("--record", "--out", "record.pdf"), "print that to PDF"),
        (COSTS, "go with --record"),
    ],
)
def test_a_slip_is_named(project, nullband, flags, told):
    project.fill(5).run(steps=ASKED)
    assert told in nullband("report", "first", *flags, study=project, status=2).err


@pytest.mark.parametrize(
    ("n", "settings", "steps", "why"),
    [
        (80, {"purpose": "pilot"}, ASKED, "A pilot certifies nothing"),
        (6, {}, ASKED, "No cutoff is certified"),
        (6, {}, SEALING, "no answer to measure"),
        (6, {}, (), "No case is drawn"),
    ],
)
def test_without_a_certificate_there_is_no_saving_and_nothing_to_approve(
    project, nullband, n, settings, steps, why
):
    rounds = {"first": {"labels": "cases.csv"} | settings}
    project.fill(clear_cases(n), analysis=QUICK, rounds=rounds).run(steps=steps)
    said = written(nullband, project, *COSTS)
    assert "Not certified." in said and why in said and "nothing to approve" in said
    assert "Per 1,000" not in said and "Approved" not in said


def test_it_follows_the_ledger_without_a_run(certified, nullband):
    head = certified.round().ledger.head
    certified.flip(*(f"c{k}" for k in range(150)))
    certified.agree()
    said = written(nullband, certified)
    assert "150 labels changed after a model was asked" in said
    assert certified.round().ledger.head in said and head not in said
    (certified.root / "ledger/first.jsonl").unlink()
    assert "ledger" in nullband("report", "first", "--record", study=certified, status=None).err


def test_a_refuted_certificate_is_not_offered_for_approval(project, nullband):
    rounds = {name: {"labels": "cases.csv", "sample": 80} for name in ("first", "later")}
    project.fill(clear_cases(160), analysis=QUICK, rounds=rounds).run(steps=ASKED)
    policy_of(project)
    project.flip(*{row["id"] for row in project.rows} - set(project.ids()))
    project.run("later", ASKED)
    confirm_policy(project.round("later"), project.root / "policy.json", model=None)
    assert "refuted" in written(nullband, project)


@pytest.mark.slow
def test_a_cascade_counts_its_second_model_on_what_the_first_leaves(project, nullband):
    test_cascade.fill(project, test_cascade.cases(600)).run(steps=ASKED)
    assert "--model" in nullband("report", "first", "--record", study=project, status=2).err
    said = written(nullband, project, "--cascade")
    assert "The two models may decide about 66.7%" in said
    assert 'Earlier tries cheap in the round "first"' in said
    *alone, both = every_record(project.study, "first")
    assert [own.subject for own in alone] == ["first · cheap", "first · dear"]
    priced = [replace(m, answer_cost=c) for m, c in zip(both.models, (0.001, 0.03), strict=True)]
    saving = saving_of(replace(both, models=priced), Prices(1, 1))
    assert saving.alone == pytest.approx(1000 * cascade_rows(project.round())[0]["automated_share"])
    assert saving.prices.answer == pytest.approx(0.001 + 0.03 * 2 / 3)


@pytest.mark.slow
def test_what_the_first_model_fails_on_is_not_counted_for_the_second(project, vendor):
    """Of each 12 cases, the first decides 4 and fails on 3, and the second decides 2."""
    rows = [row | {"text": f"{row['text']} <{k}>"} for k, row in enumerate(test_cascade.cases(480))]

    def reply(request):
        k = int(json.dumps(request).partition("<")[2].partition(">")[0] or 0)
        return (400, {}) if k % 4 == 1 else truth_reply(rows[k]["cheap"])

    vendor.reply = reply
    models = test_cascade.MODELS | {"cheap": vendor.entry(retries=0)}
    test_cascade.fill(project, rows).set(models=models).run(steps=ASKED)
    facts = record_of(project.round(), cascade=True)
    assert not facts.refusal
    assert saving_of(facts, Prices(1, 1)).alone == pytest.approx(500)
    assert "It gave no answer in 25% of cases" in words(record_page(facts))


@pytest.mark.slow
def test_with_a_gate_its_shares_and_saving_are_of_the_other_cases(project, nullband):
    rows = votes.with_gate(votes.cases((100, 0.97, 1), (100, 0.03, 0), (200, 0.5, 0.04)))
    project.fill(rows, gates=votes.GATE, analysis=QUICK).run(steps=ASKED)
    said = written(nullband, project, *COSTS)
    assert "Of the cases that no gate stops, the model may decide about 100%" in said
    assert "Per 1,000 cases that no gate stops, it saves 875.00" in said
    assert 'The gate "pattern", a fixed rule Right in at least 70%' in said


@pytest.mark.slow
def test_each_option_of_a_choice_has_its_own_promise(project, nullband):
    team = test_questions.QUESTIONS["team"] | {"analysis": {"targets": {"red": 0.9}}}
    questions = test_questions.QUESTIONS | {"team": team}
    test_questions.several(project, test_questions.rows(300), questions).run(steps=ASKED)
    said = written(nullband, project, "--question", "team", *COSTS)
    lines = re.findall(r'Answers "(\w+)" at confidence ≥ \S+ (\S+)% Right in at least (\d+)%', said)
    assert {(option, target) for option, _, target in lines} == {("red", "90"), ("blue", "75")}
    errors = sum(float(share) * (100 - int(target)) / 10 for _, share, target in lines)
    assert float(re.search(r"allows (\S+) ×", said)[1]) == pytest.approx(errors, abs=0.2)


@pytest.mark.slow
def test_judges_keep_their_own_words(project, nullband):
    test_judges.two_judges(project)
    assert "where it says" in written(nullband, project, "--model", "worded")
    assert "votes" in written(nullband, project, "--model", "voting", *COSTS)


@pytest.mark.slow
def test_a_guided_round_names_its_labellers(project, nullband):
    guided.guided(project).run(steps=ASKED)
    assert "Not certified." in written(nullband, project)
    guided.label_on_page(project, names=("ana", "rui"))
    project.run(steps=ASKED)
    said = written(nullband, project, *COSTS)
    assert "Certified." in said and "scores picked the cases" in said
    assert "ana (" in said and "rui (" in said


@pytest.mark.slow
def test_appeals(project, nullband):
    appeals.appealing(project, appeals.careless(1500), label_column=appeals.COLUMNS)
    project.run(steps=appeals.ASKING)
    assert "majority of three" in written(nullband, project, *COSTS)


@pytest.mark.slow
def test_a_round_from_a_deployment_with_the_price_that_it_paid(project, vendor, nullband):
    loop = Loop(project, vendor)
    loop.labelled_day(1, (200, 96, True), (200, 4, False))
    loop.add_model("dear", **vendor.entry(price_per_million=2000, approval=False))
    state = loop.again(models=["dear"]).state
    said = written(nullband, project, *COSTS, name="again")
    assert "from the traffic of live" in said and f"version {state.versions('dear')[0]}" in said
    paid = state.answers("dear", "cost")["cost"].mean()
    assert paid and f"{1000 * paid:,.2f} With the model" in said


@pytest.mark.slow
def test_the_server_has_a_record_of_each_question(project, nullband):
    test_questions.several(project, test_questions.rows(250)).run()
    assert "--question" in nullband("report", "first", "--record", study=project, status=2).err
    assert "Which team?" in written(nullband, project, "--question", "team")
    with serving(project.root) as server:
        asked = {"of": "first · team · m", "error-cost": "1000", "review-cost": "1"}
        reply = server.owner.get("/records/first/", params=asked)
        assert "Which team?" in words(reply.text) and "a loss" in reply.text
        assert len(LexborHTMLParser(reply.text).css("option")) == 3
        reply = server.owner.get("/records/first/", params=asked | {"error-cost": "1.000"})
        assert "plain number" in reply.text and "a loss" not in reply.text
        for path in ("/records/none/", "/records/first/?of=none"):
            assert server.owner.get(path).status_code == 404


def crowded(facts):
    """With more of everything than a page could list, long names, and every limit at once."""

    def names(noun):
        return [f"{noun} {k} <b>Whose Name Goes On and On for a Long While" for k in range(40)]

    policy, [model] = facts.policy, facts.models
    cut = policy["accept"] | {"share": 0.01, "lost": 3}
    policy = policy | {"kind": "choice", "accept": None, "reject": None, "blanket": ["accept"]}
    policy |= {"options": dict.fromkeys(names("Option")[:30], cut), "labels": names("Option")}
    policy |= {"certified_gates": dict.fromkeys(names("Gate"), cut), "signal": "within_one"}
    policy |= {"uncertified_gates": names("Other")} | dict.fromkeys(("appeals", "weighted"), True)
    policy["confirmation"] = {"confirmed": False, "round": "later"}
    counts = ("gated", "broken", "exposed", "skipped", "to_label", "shared_cases", "labels_by_api")
    round_ = facts.round | dict.fromkeys(counts, 1234) | {"label_tools": "Label Studio"}
    round_ |= dict.fromkeys(("question", "ruler", "fields", "labellers"), " ".join(names("Word")))
    round_ |= {"chosen_by": "labelled", "rule_made": True, "deployment": "live", "audit_share": 0.1}
    tried = {"model": "m", "variant": "", "level": 0.01, "same_labels": True}
    earlier = [tried | {"round": name} for name in names("Round")]
    row = model.row | {"model": "a-model-with-a-rather-long-name", "versions": 2, "pinned": False}
    return replace(
        facts,
        policy=policy | {"then": policy},
        round=round_,
        models=[replace(model, row=row, earlier=earlier, served=names("Version")[0])] * 2,
        labellers=dict.fromkeys(names("Labeller"), 1000),
        other_labellers=names("Second"),
    )


@pytest.mark.slow
@every_browser
def test_it_fits_a_phone_and_one_sheet_however_much_there_is(certified, page):
    facts = record_of(certified.round())
    full = crowded(facts)
    for own in (facts, full):
        assert faults(page, record_page(own, Prices(1200, 2.5))) == []
        assert page.locator("b").count() == 0
    if page.engine != "chromium":  # The others print no PDF.
        return
    between = [replace(facts, **{key: getattr(full, key)}) for key in ("round", "labellers")]
    between.append(replace(full, round=facts.round, labellers=facts.labellers))
    for own in (facts, *between, full):
        page.set_content(record_page(own, Prices(1200, 2.5)))
        for paper in ("A4", "Letter"):
            [sheet] = PdfDocument(page.pdf(format=paper))
            printed = sheet.get_textpage().get_text_range()
            assert "Signature" in printed and "nullband verify first" in printed
