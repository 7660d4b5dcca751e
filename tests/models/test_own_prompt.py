"""A judge with its user's own prompt, from the study to production."""

import json

import pytest

from nullband.core.errors import NullbandError
from nullband.core.template import fill
from nullband.rounds.asking.approval import approve, is_approved, preview
from nullband.rounds.asking.probing import plan_probe
from nullband.web.labelling.sheets import export_sheet
from tests.models.test_adapters import chat
from tests.support.policies import QUICK, policy_of
from tests.support.studies import MEASURING, SEALING, generated, read_csv

PROMPT = 'Q: {question}\nA: {answer}\nEnd with "Verdict: PASS" or "Verdict: FAIL".\n'
ASKING = SEALING + MEASURING[:1]


def cases(n):
    for number, row in enumerate(generated(n)):
        yield {
            "id": row["id"],
            "question": f"What is in {row['text'].split()[1]}?",
            "answer": "Gold." if number % 2 else "Lead.",
            "label": "yes" if number % 2 else "no",
        }


def sent(request):
    return request["messages"][-1]["content"]


@pytest.fixture
def judged(project, vendor):
    def judged(rows=2, prompt=PROMPT, sections=(), **more):
        project.write("judge.txt", prompt)
        entry = vendor.entry(kind="chat_stated", prompt="judge.txt") | more
        usual = {"projection": {"fields": ["question", "answer"]}, "models": {"m": entry}}
        rows = cases(rows) if isinstance(rows, int) else rows
        return project.fill(rows, analysis=QUICK, **usual | dict(sections))

    vendor.reply = lambda request: chat(
        f"I looked.\nVerdict: {'PASS' if 'Gold' in sent(request) else 'FAIL'}"
    )
    return judged


def test_only_names_in_braces_are_filled():
    template = r'{a} {{ a }} {"k": {a}} {{"k": 1}} {} {0} \{a} {b}'
    assert fill(template, {"a": "{b}", "b": None}) == '{b} {b} {"k": {b}} {{"k": 1}} {} {0} {a} '


@pytest.mark.parametrize("corpus", [{}, {"text": "answer"}, {"text": ["question", "answer"]}])
def test_the_prompt_is_sent_as_it_is_with_whole_redacted_fields(judged, vendor, corpus):
    long = "Gold, " + "and so on " * 200 + "\n\n{question}"
    row = {"id": "a", "question": "Ask ana@example.org?", "answer": long, "label": "yes"}
    sections = {"corpus": {"path": "cases.csv"} | corpus}
    project = judged([row | {"private": "secret"}], sections=sections, system="system.txt")
    project.write("system.txt", "Be strict.")
    assert not project.run(steps=ASKING).problems
    assert vendor.requests == [
        {
            "model": "jev-1.13.0",
            "messages": [
                {"role": "system", "content": "Be strict."},
                {"role": "user", "content": PROMPT.format(question="Ask [EMAIL]?", answer=long)},
            ],
            "max_tokens": 2048,
        }
    ]


@pytest.mark.parametrize("name", ["label", "id", "anwser"])
def test_an_undeclared_field_stops_before_anything_is_sent_or_frozen(judged, vendor, name):
    project = judged(prompt=f"{PROMPT}{{{name}}}")
    [(_, problem, _)] = project.run(steps=ASKING).problems
    assert f"holds {{{name}}}" in problem and "question, answer" in problem
    assert not vendor.requests and "projection" not in project.round().state.facts.frozen


def test_a_prompt_that_has_answered_cannot_change(judged, vendor):
    project = judged()
    project.run(steps=ASKING)
    assert project.round().state.facts.models["m"]["identity"]["prompt_text"] == PROMPT
    [(_, problem, _)] = judged(3, f"Be kind. {PROMPT}").run(steps=ASKING).problems
    assert "judge.txt has changed since it answered" in problem and len(vendor.requests) == 2
    project.write("renamed.txt", PROMPT.replace("\n", "\r\n"))
    project.set(models={"m": project.settings["models"]["m"] | {"prompt": "renamed.txt"}})
    assert not project.run(steps=ASKING).problems and len(vendor.requests) == 3


def test_an_approval_is_of_the_prompt_that_the_preview_showed(judged):
    project = judged(approval=True)
    project.seal()
    assert sent(preview(project.round()).models[0].request).endswith('"Verdict: FAIL".\n')
    approve(project.round(), "m")
    assert is_approved(project.round(), "m")
    project.write("judge.txt", f"Be kind. {PROMPT}")
    assert not is_approved(project.round(), "m")


@pytest.mark.parametrize("corpus", [{}, {"text": "answer"}])
def test_a_policy_sends_what_its_round_sent_without_the_file(judged, vendor, corpus):
    project = judged(80, sections={"corpus": {"path": "cases.csv"} | corpus})
    assert not project.run(steps=ASKING).problems
    policy, in_round = policy_of(project), list(vendor.bodies)
    (project.root / "judge.txt").unlink()
    assert policy.judge(project.rows[1]).decision == "accept"
    assert len(vendor.bodies) == 81 and vendor.bodies[-1] in in_round


def test_a_sheet_shows_each_field_under_its_name(judged):
    row = {"id": "a", "question": "Why?", "answer": "So.\n\n▸ question\nNot one."}
    project = judged([row], sections={"rounds": {"first": {}}})
    project.seal()
    export_sheet([project.round()], project.root / "sheet.csv", sealed_too=False)
    [shown] = read_csv(project.root / "sheet.csv")
    assert shown["text"] == "▸ question\nWhy?\n\n▸ answer\nSo.\n\n ▸ question\nNot one."


def test_a_server_that_refuses_the_schema_has_a_way_out(judged, vendor):
    refusal = 400, {"error": {"message": "This response_format type is unavailable"}}
    vendor.reply = lambda r: refusal if "response_format" in r else chat('{"verdict": "pass"}')
    prompt = '{answer}\nReply in JSON: {"verdict": "pass" or "fail"}'
    [(_, problem, _)] = judged(prompt=prompt).run(steps=ASKING).problems
    assert 'omit = ["response_format"]' in problem and len(vendor.requests) == 1
    assert not judged(prompt=prompt, omit=["response_format"]).run(steps=ASKING).problems


def test_the_greeting_after_a_refusal_fills_the_prompt(judged, vendor):
    judged(1).run(steps=ASKING)
    vendor.reply = lambda r: (400, {}) if "Gold" in sent(r) else chat("PASS")
    assert not judged(2).run(steps=ASKING).problems
    assert sent(vendor.requests[-1]).startswith("Q: Good morning.\nA: Good morning.\n")


def test_a_probe_repeats_the_prompt_and_asks_its_other_questions_without_it(judged):
    calls = plan_probe(judged().study, "m", round_name=None, cases=2, repeats=2).calls
    own = {c.test for c in calls if "Verdict" in sent(c.adapter.request(c.payload))}
    assert own == {"repeat"} and len(calls) > 4


def test_a_field_that_the_prompt_leaves_out_is_not_taken_for_a_cut(judged, vendor):
    vendor.reply = lambda request: chat("PASS") | {"usage": {"prompt_tokens": 20}}
    row = {"id": "a", "question": "word " * 2000, "answer": "Gold.", "label": "yes"}
    project = judged([row], "Right? {answer}")
    project.run(steps=ASKING)
    assert project.round().state.answers("m").height == 1


def test_log_probabilities_are_of_the_words_that_the_prompt_asks_for(judged, vendor):
    vendor.reply = lambda request: chat(PASS=0.2, FA=0.6, I=0.1)
    project = judged(1, "{answer} PASS or FAIL, if incorrect?", kind="chat_logprobs")
    project.run(steps=ASKING)
    assert project.round().state.answers("m", "p")["p"].to_list() == pytest.approx([0.25])


def test_options_that_share_a_first_token_fail(judged, vendor):
    vendor.reply = lambda request: chat(bank=0.9, other=0.1)
    question = {"text": "Which?", "type": "choice", "options": ["bank card", "bank loan", "other"]}
    rows = [row | {"label": "other"} for row in cases(1)]
    project = judged(rows, sections={"question": question}, kind="chat_logprobs")
    project.run(steps=ASKING)
    assert "same token" in project.round().state.failures("m")["error"][0]


def test_very_high_is_above_high_where_the_prompt_offers_it(judged, vendor):
    vendor.reply = lambda request: chat("PASS\nConfidence: high")
    project = judged(1, "{answer} Say how sure: low, medium, high or very high.")
    project.run(steps=ASKING)
    assert project.round().state.answers("m", "p")["p"].to_list() == [0.9]


def test_without_a_prompt_a_choice_is_asked_for_as_an_object(project, vendor):
    vendor.reply = lambda r: chat(json.dumps({"reasoning": "", "answer": "b", "confidence": 0.7}))
    question = {"text": "Which?", "type": "choice", "options": ["a", "b"]}
    rows = [row | {"label": "a"} for row in generated(1)]
    project.fill(rows, question=question, models={"m": vendor.entry(kind="chat_stated")})
    project.run(steps=ASKING)
    schema = vendor.requests[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["answer"]["enum"] == ["a", "b"]
    answers = project.round().state.answers("m", "probabilities")
    assert answers["probabilities"][0].to_list() == pytest.approx([0.3, 0.7])


@pytest.mark.parametrize(
    ("prompt", "more", "message"),
    [
        ("", {}, "judge.txt is empty"),
        ("Is it right?", {}, "names no field"),
        (PROMPT, {"system": "gone.txt"}, r'\[models.m\] system names "gone.txt"'),
        (PROMPT, {"system": "."}, "no file that can be read"),
        (PROMPT, {"system": "Judge {answer}"}, "is the name of a file"),
        (PROMPT, {"kind": "systemone"}, "takes no prompt"),
        (PROMPT, {"wording": "So?"}, "Leave out wording"),
        (PROMPT, {"grades": [5]}, "two or more"),
        (PROMPT + "sk-0123456789", {}, "the prompt holds a key"),
    ],
)
def test_a_slip_is_told_when_the_study_is_read(judged, monkeypatch, prompt, more, message):
    monkeypatch.setenv("SOME_KEY", "sk-0123456789")
    with pytest.raises(NullbandError, match=message):
        judged(prompt=prompt, **more).round()
