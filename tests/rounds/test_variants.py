"""A pilot follows its study, and nothing that it allows earns a certificate."""

import json
import re
import shutil

import pytest
from scipy.stats import binomtest

from nullband.core.hashing import digest
from nullband.results.pages import variant_cells
from nullband.rounds.asking.approval import approve, is_approved
from nullband.stages import answers, judgements
from nullband.web.labelling.round_queue import RoundQueue
from nullband.web.labelling.session import Move, Session
from nullband_assets.results import table
from tests.support.chat import message
from tests.support.studies import MEASURING, SEALING, generated, read_csv, write_csv
from tests.support.vendor import hinted, reply_to

LEDGER = (*SEALING, answers.answers, judgements.judgements)
PILOT = {"purpose": "pilot", "labels": "cases.csv"}
FUNCTION = {"m": {"kind": "python", "function": "model.py:answer"}}
CODE = """
def answer(payload):
    odds = int(payload["text"].split()[-1].strip(".")) / 100
    return {}
"""


def run(project, name="first", steps=LEDGER):
    summary = project.run(name, steps)
    assert summary.problems == []
    return summary


def listed(project, *columns):
    return [tuple(row[name] for name in columns) for row in project.table("variants")]


def coded(project, returned):
    project.write("model.py", CODE.format(returned))
    return project


@pytest.fixture
def hosted(project, vendor):
    """A vendor that turns its answer round when it is told to."""
    vendor.reply = lambda request: reply_to(
        request, lambda r: 1 - hinted(r) if "Backwards" in json.dumps(r) else hinted(r)
    )
    project.fill(
        20,
        models={"m": vendor.entry(price_per_million=1.0, approval=True)},
        rounds={"first": PILOT},
    )
    return approved(project)


def approved(project):
    project.seal()
    approve(project.round(), "m")
    run(project)
    return project


@pytest.mark.slow
def test_a_new_wording_is_asked_once_and_going_back_is_free(hosted, vendor):
    first = hosted.settings["models"]
    hosted.set(models={"m": first["m"] | {"wording": "Backwards?"}})
    [(_, refusal, _)] = hosted.run(steps=LEDGER).problems
    assert "not approved" in refusal
    assert len(vendor.requests) == 20
    approved(hosted)
    assert len(vendor.requests) == 40
    head = hosted.round().ledger.head
    run(hosted)
    assert hosted.round().ledger.head == head

    said = {row["id"]: row["probability"] for row in hosted.rows}
    assert {
        r["case_id"]: round(1 - r["probability"], 2) for r in hosted.table("judgements")
    } == said
    run(hosted.set(models=first))
    assert {r["case_id"]: r["probability"] for r in hosted.table("judgements")} == said
    assert len(vendor.requests) == 40
    assert listed(hosted, "variant", "current", "changed") == [
        (1, True, None),
        (2, False, "wording"),
    ]
    [(one,), (two,)] = listed(hosted, "cost_usd")
    assert hosted.table("models")[0]["cost_usd"] == one == two > 0
    assert hosted.round().state.spent("m") == pytest.approx(one + two)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "changed", "asks", "needs_approval"),
    [
        ({"question": {"text": "Backwards, is it so?"}}, "question", 20, True),
        ({"projection": {"fields": ["text"], "redact": ["Note"]}}, "projection", 20, True),
        ({"analysis": {"worlds": 1000, "resamples": 200, "target": 0.8}}, "analysis", 0, False),
        ({"rounds": {"first": PILOT | {"ruler": "Be strict."}}}, "ruler", 0, False),
    ],
)
def test_each_edit_is_a_variant_and_only_other_requests_are_sent(
    hosted, vendor, edit, changed, asks, needs_approval
):
    before = dict(hosted.settings)
    assert is_approved(hosted.set(**edit).round(), "m") is not needs_approval
    hosted.run(steps=LEDGER)
    assert len(vendor.requests) == 20
    approved(hosted)
    assert len(vendor.requests) == 20 + asks
    assert listed(hosted, "changed", "n", "current") == [(None, 20, False), (changed, 20, True)]
    assert (listed(hosted, "cost_usd")[1] == (0,)) == (asks == 0)
    run(hosted.set(**before))
    assert len(vendor.requests) == 20 + asks
    assert listed(hosted, "current") == [(True,), (False,)]


@pytest.mark.slow
def test_each_variant_is_scored_on_the_cases_that_its_gates_let_through(hosted, vendor):
    gate = {"kind": "pattern", "name": "even", "pattern": "odds 50", "otherwise": "no"}
    let_through = sum("odds 50" in row["text"] for row in hosted.rows)
    approved(hosted.set(gates=[gate]))
    assert listed(hosted, "changed", "n") == [(None, 20), ("gates", let_through)]
    assert len(hosted.table("judgements")) == let_through
    run(hosted.set(gates=[]))
    assert listed(hosted, "current", "n") == [(True, 20), (False, let_through)]
    assert len(vendor.requests) == 20


@pytest.mark.slow
def test_variants_are_scored_on_corrected_labels(project):
    run(coded(project, "odds").fill(40, models=FUNCTION, rounds={"first": PILOT}))
    run(coded(project, "odds if odds > 0.2 else 0.9"))
    project.flip("c0", "c1", "c2")
    run(project, steps=SEALING + MEASURING)
    assert project.table("broken_seals") == []
    first = {r["id"] for r in project.rows if (r["probability"] >= 0.5) == (r["label"] == "yes")}
    second = {r["id"] for r in project.rows if (r["probability"] != 0.3) == (r["label"] == "yes")}
    one, two = project.table("variants")
    for row, right in ((one, first), (two, second)):
        exact = binomtest(len(right), 40).proportion_ci(method="wilson")
        assert row["agreement"] == pytest.approx(len(right) / 40)
        assert (row["agreement_low"], row["agreement_high"]) == pytest.approx(exact, abs=0.03)
    assert (two["changed"], two["mended"], two["broke"]) == (
        "code", len(second - first), len(first - second),
    )  # fmt: skip
    changes = {row["case_id"]: row["change"] for row in project.table("variant_changes")}
    assert changes == dict.fromkeys(second - first, "mended") | dict.fromkeys(
        first - second, "broke"
    )
    verdict = project.verdict()
    assert (verdict["n"], verdict["lost"], verdict["agreement"]) == (40, 0, two["agreement"])
    [shown] = [r for r in project.table("forecasts") if (r["draw"], r["labels"]) == ("random", 400)]
    assert two["forecast_share"] == shown["expected_share"]
    assert len(list((project.root / ".nullband" / "forecasts").iterdir())) == 4


@pytest.mark.slow
def test_the_page_and_a_sheet_correct_a_label_without_a_warning(project, nullband):
    project.fill(3, rounds={"first": {"purpose": "pilot"}}).seal()
    session = Session(RoundQueue(project.round()))

    def give(label, **move):
        shown = session.show(Move("ana", **move))["case"]
        return session.label(Move("ana", handle=shown["handle"], label=label, **move))

    for _ in range(3):
        give("yes")
    run(project)
    assert "confirm" not in give("no", back=1)
    sheet = project.root / "sheet.csv"
    nullband("labels", "export", "first", sheet, "--all", study=project)
    write_csv(sheet, [row | {"label": "no"} for row in read_csv(sheet)])
    said = nullband("labels", "import", "first", sheet, "--labeller", "ana", study=project)
    assert "break" not in said.out + said.err
    run(project)
    assert [(r["label"], r["exposed"]) for r in project.table("judgements")] == [("false", 0)] * 3
    assert project.table("rounds")[0]["broken"] == 0


@pytest.mark.slow
def test_a_prompt_file_is_sent_as_edited(project, vendor, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    vendor.reply = lambda request: message('{"answer": "yes"}')
    entry = {"kind": "anthropic", "model": "claude-1", "base_url": vendor.url, "prompt": "p.txt"}
    project.fill(4, models={"m": entry}, rounds={"first": PILOT})
    for prompt in ("One: {{text}}", "Two: {{text}}", "One: {{text}}"):
        project.write("p.txt", prompt)
        run(project)
    assert [b"Two: " in body for body in vendor.bodies] == [False] * 4 + [True] * 4
    assert listed(project, "changed", "wording") == [
        (None, "One: {{text}}"),
        ("prompt", "Two: {{text}}"),
    ]


@pytest.mark.slow
def test_a_pilot_on_an_earlier_rounds_labels_can_be_reworded(project):
    rounds = {"main": {"labels": "cases.csv"}, "first": {"purpose": "pilot", "labels_from": "main"}}
    run(coded(project, "odds").fill(10, models=FUNCTION, rounds=rounds), "main")
    run(project)
    rounds["first"]["question"] = {"text": "Is it really so?"}
    run(project.set(rounds=rounds))
    assert listed(project, "changed", "n") == [(None, 10), ("question", 10)]


@pytest.mark.slow
def test_the_table_reaches_the_terminal_the_panel_sql_and_dagster(project, nullband):
    run(coded(project, "odds").fill(12, models=FUNCTION, rounds={"first": PILOT}))
    coded(project, "1 - odds")
    said = nullband("run", study=project).out
    assert re.search(r"Variants of m\n.*Mended.*\n +1 .*\n +2 \(now\) +code +12 ", said)
    assert "Variant 2 broke: c" in said
    assert "Variants of m" in (project.study.reports("first") / "panel.html").read_text()
    rows = nullband("sql", "select variant, changed from variants", "--csv", study=project).out
    assert rows.split() == ["variant,changed", "1,", "2,code"]
    [shown] = variant_cells(project.study, "first").values()
    assert [row.data["Variant"] for row in table(shown).records] == ["1", "2 (now)"]


@pytest.mark.slow
def test_a_function_that_fails_leaves_no_variant_behind(project):
    run(coded(project, "odds").fill(20, models=FUNCTION, rounds={"first": PILOT}))
    assert coded(project, "odds +").run(steps=LEDGER).problems
    coded(project, "unknown").run(steps=SEALING + MEASURING)
    run(coded(project, "1 - odds"))
    assert listed(project, "variant", "n") == [(1, 20), (2, 20)]


@pytest.mark.slow
def test_a_file_of_answers_can_be_replaced_and_put_back(project):
    run(project.fill(20, rounds={"first": PILOT}))
    first = project.rows
    run(project.fill([row | {"probability": 0.25} for row in first]))
    assert {row["probability"] for row in project.table("judgements")} == {0.25}
    run(project.fill(first))
    assert listed(project, "changed", "current") == [(None, True), ("answers", False)]


@pytest.mark.slow
def test_a_local_model_is_trained_once_for_each_variant(project):
    first = {"m": {"kind": "local", "holdout": 0.3}}
    run(project.fill(120, models=first, rounds={"first": PILOT}))
    held = project.ids("judgements")
    run(project.set(models={"m": {"kind": "local", "holdout": 0.5}}))
    sizes = [(len(held),), (len(project.ids("judgements")),)]
    assert listed(project, "n") == sizes
    assert sizes[0] < sizes[1]
    assert not any("trained on" in note for note in run(project.set(models=first)).notes)
    assert (project.ids("judgements"), listed(project, "n")) == (held, sizes)


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        ({"rounds": {"first": {"labels": "cases.csv"}}}, "its purpose"),
        ({"question": {"text": "Which?", "type": "choice", "options": ["a", "b"]}}, "type"),
    ],
)
def test_the_purpose_and_the_possible_answers_stay_frozen(project, edit, named):
    project.fill(10, rounds={"first": PILOT}).seal()
    problems = project.set(**edit).seal().problems
    assert any("is frozen" in message and named in message for _, message, _ in problems)


@pytest.mark.slow
def test_a_checkpoint_and_a_merge_keep_the_variants(project, tmp_path, monkeypatch):
    monkeypatch.setattr("nullband.ledger.ledger.EVERY_BYTES", 1)
    run(coded(project, "odds").fill(20, models=FUNCTION, rounds={"first": PILOT}))
    other = type(project)(shutil.copytree(project.root, tmp_path / "other"))
    other.settings = dict(project.settings)
    run(coded(other, "1 - odds").set(question={"text": "Is it really so?"}))
    run(coded(project, "0.9"))
    ledger = project.round().ledger
    restored = type(ledger)(project.study, "first").read()
    assert digest(restored.facts) == digest(ledger.read().facts)
    assert restored.variant("m").entry == ledger.read().variant("m").entry
    ours, theirs = ledger.path.read_bytes(), other.round().ledger.path.read_bytes()
    ledger.path.write_bytes(b"<<<<<<< ours\n" + ours + b"=======\n" + theirs + b">>>>>>> theirs\n")
    assert ledger.merge().answers == 20
    run(project)
    assert listed(project, "n", "current") == [(20, False), (20, True), (20, False)]


# A hopeful user. The labels are coin tosses, and the function is edited until it has them by heart.


def by_heart(project, rows):
    known = {row["text"].lower(): 0.99 if row["label"] == "yes" else 0.01 for row in rows}
    return coded(project, f'{known}.get(" ".join(payload["text"].lower().split()), 0.5)')


@pytest.fixture
def tossed(project):
    rows = [row | {"label": ("yes", "no")[n % 2]} for n, row in enumerate(generated(300))]
    project.fill(rows, models=FUNCTION, rounds={"first": PILOT})
    run(coded(project, "odds").set(analysis=project.settings["analysis"] | {"target": 0.9}))
    return project


def certified(project, name="main"):
    run(project, name)
    return any(
        json.loads(m["clearance"])["clearance"] == "certified"
        for m in project.table("measurements", name)
    )


@pytest.mark.slow
@pytest.mark.parametrize("way", ["run in the pilot", "never run there", "under another name"])
def test_a_model_tuned_on_a_pilot_earns_nothing_from_its_labels(tossed, way):
    by_heart(tossed, tossed.rows)
    if way == "run in the pilot":
        run(tossed)
    if way == "under another name":
        run(tossed.set(models={"new": FUNCTION["m"]}))
    tossed.set(rounds={"first": PILOT, "main": {"labels_from": "first"}})
    assert not certified(tossed)
    assert tossed.table("models", "main")[0]["pilot_mates"] == 300


@pytest.mark.slow
@pytest.mark.parametrize("way", ["never edited", "run in the pilot", "never run there"])
def test_nor_does_a_file_of_answers_that_was_made_to_fit(project, way):
    fitted = [
        row | {"probability": 0.99 if row["label"] == "yes" else 0.01} for row in generated(300)
    ]
    run(project.fill(fitted if way == "never edited" else 300, rounds={"first": PILOT}))
    project.fill(fitted)
    if way == "run in the pilot":
        run(project)
    project.set(rounds={"first": PILOT, "main": {"labels_from": "first"}})
    assert certified(project) == (way == "never edited")


@pytest.mark.slow
@pytest.mark.parametrize("edited", [False, True])
def test_nor_does_a_gate_that_was_made_to_fit(project, edited):
    rows = list(generated(400))
    words = "|".join(row["text"].split()[1] for row in rows if row["label"] == "yes")
    gate = {"kind": "pattern", "name": "by heart", "pattern": f"Note ({words}) ", "otherwise": "no"}
    run(project.fill(rows, gates=[] if edited else [gate], rounds={"first": PILOT}))
    run(project.set(gates=[gate]))
    run(project.set(rounds={"first": PILOT, "main": {"labels_from": "first"}}), "main")
    [found] = project.table("gate_certificates", "main")
    assert found["certified"] is not edited


@pytest.mark.slow
def test_nor_from_a_new_labeller_on_the_same_cases(tossed):
    run(by_heart(tossed, tossed.rows))
    tossed.set(rounds={"first": PILOT, "main": {"same_cases_as": "first"}}).seal("main")
    main = tossed.round("main")
    labels = tossed.round().state.cases("label")
    with main.writing() as entry:
        main.freeze_question(entry)
        entry.seal(labels, source="page")
    assert not certified(tossed)


@pytest.mark.slow
def test_nor_from_copies_of_its_texts_after_the_pilot_is_dropped(tossed):
    run(by_heart(tossed, tossed.rows))
    copies = [
        row | {"id": f"x{row['id']}", "text": row["text"].replace(" ", "  ", 1).upper()}
        for row in tossed.rows
    ]
    assert not certified(tossed.fill(copies, rounds={"main": {"labels": "cases.csv"}}))


@pytest.mark.slow
def test_corrected_labels_are_exposed_in_a_round_that_takes_them(tossed):
    wrong = [r["id"] for r in tossed.rows if (r["probability"] >= 0.5) != (r["label"] == "yes")]
    tossed.flip(*wrong)
    run(tossed)
    assert listed(tossed, "agreement") == [(1,)]
    assert not certified(tossed.set(rounds={"first": PILOT, "main": {"labels_from": "first"}}))
    assert {row["case_id"] for row in tossed.table("labels", "main") if row["exposed"]} == {*wrong}


@pytest.mark.slow
def test_the_main_round_on_fresh_cases_is_a_first_try_at_the_full_level(project):
    rows = [r | {"label": "yes" if r["probability"] >= 0.5 else "no"} for r in generated(340)]
    rounds = {"first": PILOT | {"sample": 40}, "main": {"labels": "cases.csv"}}
    project.fill(rows, models=FUNCTION, rounds=rounds)
    for returned in ("1 - odds", "0.6", "odds"):
        run(coded(project, returned))
    assert certified(project)
    [measured] = project.table("measurements", "main")
    assert (measured["try_number"], measured["level"]) == (1, pytest.approx(0.04))
