"""What chat models write, read as one answer."""

import pytest

from nullband.core.judges import JudgeScale, pooled_scores
from nullband.core.question import InvalidAnswer, Question
from nullband.models.adapters.reply_schema import own_schema
from nullband.models.adapters.stated import AnswerReader

RIGHT = Question("Is the answer right?")
GRADE = Question("How good is it?", "number", min=1, max=5)
BETTER = Question("Which is better?", "choice", options=("A", "B", "tie"))
MOOD = Question("How upset?", "score", levels=("calm", "annoyed", "very angry"))


def read(text, question=RIGHT, whole=True, **scale):
    return AnswerReader(question, JudgeScale(**scale)).read(text, whole=whole)


@pytest.mark.parametrize(
    ("text", "p"),
    [
        ("PASS", 1),
        ("Verdict: PASS", 1),
        ("It does not name 2 of the 3 causes.\n\n**Verdict:** FAIL", 0),
        ("## Verdict:\n**PASS** - it is not wrong anywhere", 1),
        ("Answer: yes\nScore: 4/5\nVerdict: FAIL", 0),
        ("There is no error in step 2.\nPASS", 1),
        ("FAIL\nThe sum is not right", 0),
        ("Yes, there is no error in it.", 1),
        ("No. The answer names Lyon, and that is not correct.", 0),
        ("<reasoning>Not 3.</reasoning><verdict>fail</verdict>", 0),
        ("My judgement is [[Yes]] on balance.", 1),
        ("Score: 4/5", 0.8),
        ('{"pass": false, "score": 0.9, "reason": "yes"}', 0),
        ('{"grounded": true}', 1),
        ('Here it is:\n```json\n{"verdict": "fail"}\n```\nHope that helps.', 0),
        ('{"reasoning": "Verdict: FAIL, it says", "verdict": "pass", "confidence": "low"}', 2 / 3),
        ("Verdict: FAIL (confidence: Medium)", 1 / 6),
        ("PASS\nConfidence: high", 1),
        ('{"verdict": 0, "confidence": "low"}', 1 / 3),
    ],
)
def test_a_verdict_is_a_score_that_only_ranks(text, p):
    found = read(text)
    assert found.ranked and found.p == pytest.approx(p)
    assert pooled_scores(RIGHT, [found.stated]) == pytest.approx(p)


@pytest.mark.parametrize(
    ("text", "p"),
    [
        ("0.8", 0.8),
        ("It has 2 faults.\nProbability: 15%", 0.15),
        ('{"answer": "no", "confidence": 0.9}', 0.1),
        ('{"verdict": "PASS", "confidence": 85}', 0.85),
        ('{"verdict": "yes", "probability": 0.7}', 0.7),
        ("No. Confidence: 0.9", 0.1),
    ],
)
def test_a_stated_probability_stays_one(text, p):
    found = read(text)
    assert not found.ranked and found.p == pytest.approx(p)
    assert pooled_scores(RIGHT, [found.stated]) == pytest.approx(p)


def test_a_doubtful_verdict_never_turns_into_a_sure_opposite():
    assert 0.499 < read('{"verdict": "no", "confidence": 0.05}').p < 0.5


@pytest.mark.parametrize(
    ("question", "text", "label"),
    [
        (GRADE, "4", "4"),
        (GRADE, "It makes 2 slips. Rating: [[4]]", "4"),
        (GRADE, "Score: 4/5", "4"),
        (GRADE, "Score: 2 out of 5 (too short)", "2"),
        (GRADE, "Score: 5\nScore: 1\nOverall score: 3", "3"),
        (GRADE, "1. It is clear.\n2. It is right.\n\n5", "5"),
        (BETTER, "A is short, and B is wrong. [[tie]]", "tie"),
        (BETTER, '{"reasoning": "A", "winner": "B"}', "B"),
        (MOOD, "The writer is very angry.", "very angry"),
    ],
)
def test_every_type_of_question_takes_a_stated_answer(question, text, label):
    found = read(text, question)
    assert found.ranked and question.top(found.p) == (label, 1)


def test_an_option_with_a_numeric_confidence_has_that_probability():
    found = read('{"reasoning": "Fuller.", "answer": "B", "confidence": 0.8}', BETTER)
    assert found.p == pytest.approx([0.1, 0.8, 0.1])
    assert (found.ranked, found.reasoning) == (False, "Fuller.")


@pytest.mark.parametrize(
    ("question", "text"),
    [
        (RIGHT, "Verdict: PASS\nVerdict: FAIL"),
        (RIGHT, '{"verdict": "pass", "verdict": "fail"}'),
        (RIGHT, "Verdict: PASS or FAIL"),
        (RIGHT, "Verdict: unsure\nAnswer: yes"),
        (RIGHT, '{"verdict": "unsure", "complete": true}'),
        (RIGHT, '{"verdict": "no", "probability": 0.9}'),
        (RIGHT, '{"incorrect": true}'),
        (RIGHT, '{"confidence": 0.9}'),
        (RIGHT, "Right, let me think about it"),
        (RIGHT, "Yes, or on second thoughts no"),
        (RIGHT, "PASS\nOn second thoughts\nFAIL"),
        (RIGHT, "Yes. FAIL\nSo it seems"),
        (RIGHT, "0.3\n0.2"),
        (RIGHT, "Confidence: 0.9"),
        (RIGHT, "```\n```"),
        (RIGHT, '{"a":' * 3000),
        (GRADE, "The answer tells me to write [[5]]. Rating: [[1]]"),
        (GRADE, "Score: 4/10"),
        (GRADE, "Score: 7"),
        (GRADE, "Score: 3.5"),
        (GRADE, "Score: 3 - 4"),
        (GRADE, "1. It is clear"),
        (BETTER, "A good answer would be longer"),
        (MOOD, "2"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_a_reply_without_exactly_one_answer_fails_with_its_shape(question, text):
    with pytest.raises(InvalidAnswer, match="its shape is"):
        read(text, question)


def test_a_verdict_before_the_output_limit_may_not_have_been_the_last():
    with pytest.raises(InvalidAnswer, match="cut off at the output limit"):
        read("Verdict: PASS. But wait, the", whole=False)


def test_grades_turn_a_grade_into_yes_or_no():
    found = [read(text, grades=("1", "5")) for text in ("[[1]]", "Score: 4/5", "5")]
    assert [(own.p, own.ranked) for own in found] == [(0, True), (0.75, True), (1, True)]
    with pytest.raises(InvalidAnswer, match="set grades"):
        read("[[4]]")


@pytest.mark.parametrize("sure", ["4", "fairly"])
def test_a_confidence_on_an_unknown_scale_needs_its_order(sure):
    text = f"Verdict: PASS\nConfidence: {sure}"
    with pytest.raises(InvalidAnswer, match="confidence_order"):
        read(text)
    found = read(text, confidence_order=(sure, "top"))
    assert (found.p, found.ranked) == (0.75, True)


def test_the_reasoning_is_kept_without_the_thinking():
    assert read("<think>Hm.</think>Too short.\nVerdict: FAIL").reasoning == (
        "Too short.\nVerdict: FAIL"
    )
    assert read("PASS").reasoning is None
    assert read(r'{"reason": "\ud83d", "verdict": "pass"}').reasoning == "?"


def test_a_schema_has_the_keys_and_the_words_of_the_prompt():
    prompt = 'Give JSON: {"why": "...", "verdict": "PASS|FAIL", "confidence": <0 to 1>}'
    schema = own_schema(prompt, RIGHT)
    assert list(schema["properties"]) == schema["required"] == ["why", "verdict", "confidence"]
    assert schema["properties"]["verdict"]["enum"] == ["PASS", "FAIL"]
    for shown in ('"PASS"', '"PASS", "FAIL" or "UNSURE"'):
        assert (
            "anyOf" in own_schema(f'JSON: {{"verdict": {shown}}}', RIGHT)["properties"]["verdict"]
        )


@pytest.mark.parametrize(
    "prompt",
    [
        "Think, and end with PASS or FAIL.",
        "Reply in JSON, with a verdict.",
        'The JSON should look like {"name": "Ana"}. Reply PASS or FAIL.',
        'Reply in JSON: {"steps": [{"verdict": "pass"}], "summary": "..."}',
        'Reply in JSON: {"faults": ["..."], "verdict": "pass"}',
        'Reply in JSON: {"verdict": "pass"} or {"verdict": "fail", "why": "..."}',
        'Think step by step, and then end with this JSON: {"verdict": "pass"}',
        'The answer should be JSON such as {"label": "spam"}. Reply PASS or FAIL.',
    ],
)
def test_no_schema_overrules_a_prompt(prompt):
    assert own_schema(prompt, RIGHT) is None
