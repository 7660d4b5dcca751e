"""A judge's verdicts, grades, words and votes: which columns are taken, and what they are worth."""

import pytest

from nullband import NullbandError
from nullband.core.judges import JudgeScale
from nullband.inputs.columns.pairs import read_pairs
from nullband.inputs.tables import parse_table


def read(text, **named):
    table = parse_table(text.replace(" / ", "\n").encode(), "t")
    return read_pairs(table, classifier=True, **named)


@pytest.mark.parametrize(
    ("text", "scores"),
    [
        ("human,judge / pass,PASS / fail,pass / fail,Fail", [1, 1, 0]),
        ("verdict,expected / yes,1 / yes,0 / no,0", [1, 1, 0]),
        ("label,score / 1,1 / 0,1.0 / 0,0", [1, 1, 0]),
        ("gold,gpt4,tokens / true,true,70 / false,true,35 / false,false,12", [1, 1, 0]),
        ("human,grade / pass,5 / fail,3 / fail,2", [1, 0.5, 0.25]),
        ("label,llm_score / 1,10 / 0,6 / 0,0", [1, 0.6, 0]),
        ("human,judge,confidence / 1,pass,High / 0,pass,low / 0,fail,medium", [1, 2 / 3, 1 / 6]),
        ("human,judge,confidence / 1,pass,5 / 0,pass,1 / 0,fail,4", [1, 0.6, 0.1]),
        ("human,judge,confidence / pass,pass,1 / fail,pass,1.0 / fail,fail,1", [1, 1, 0]),
    ],
)
def test_columns_whose_names_say_who_is_who_need_no_option(text, scores):
    pairs = read(text)
    assert pairs.judge and pairs.outcomes == [True, False, False]
    assert pairs.probabilities == pytest.approx(scores)


@pytest.mark.parametrize(
    ("text", "named", "scores"),
    [
        ("y,a,b / 1,yes,yes / 0,yes,no / 0,no,", {"answers": ["a", "b"]}, [1, 0.5, 0.25]),
        (
            "y,a,b,c,d / 1,yes,yes,100,50 / 0,yes,no,20,60 / 0,no,no,80,80",
            {"answers": ["a", "b"], "confidences": ["c", "d"]},
            [0.875, 0.4, 0.1],
        ),
        (
            "y,a,b / 1,yes,very / 0,yes,meh / 0,no,meh",
            {"answers": ["a"], "confidences": ["b"], "confidence_order": ["meh", "very"]},
            [1, 0.75, 0.25],
        ),
        ("y,a / 1,1 / 0,2 / 0,5", {"answers": ["a"], "grades": ["5", "1"]}, [1, 0.75, 0]),
        (
            "y,a / 1,pass / 0,unsure / 0,fail",
            {"answers": ["a"], "grades": ["fail", "unsure", "pass"]},
            [1, 0.5, 0],
        ),
        (
            "y,a,c / 1,pass,0.9 / 0,pass,0.6 / 0,fail,0.8",
            {"answers": ["a"], "confidences": ["c"]},
            [0.95, 0.8, 0.1],
        ),
        ("y,a / 4,5 / 3,4 / 1,1", {"answers": ["a"], "true": "4"}, [1, 0.75, 0]),
        ("y,a / spam,spam / ham,spam / ham,ham", {"answers": ["a"], "true": "spam"}, [1, 1, 0]),
        ("y,a / fail,fail / pass,fail / pass,pass", {"answers": ["a"], "true": "fail"}, [1, 1, 0]),
        ("y,a / 0,no / 1,no / 1,yes", {"answers": ["a"], "true": "0"}, [1, 1, 0]),
        (
            "y,a,c / 1,5,0.5 / 0,3,0.9 / 0,1,0.8",
            {"answers": ["a"], "confidences": ["c"]},
            [0.75, 0.5, 0.1],
        ),
    ],
)
def test_named_columns_are_worth_these_scores(text, named, scores):
    pairs = read(text, outcome="y", **named)
    assert pairs.judge and pairs.outcomes == [True, False, False]
    assert pairs.probabilities == pytest.approx(scores)


def test_a_grade_beside_a_persons_grade_is_right_where_they_are_equal():
    pairs = read("human_score,judge_score / 1,1 / 5,4.0 / 4,4 / 2,3 / ,5")
    assert pairs.choices.options == ("1", "2", "3", "4", "5")
    assert pairs.outcomes == [True, False, True, False, None]


@pytest.mark.parametrize("code", [-1, 99])
def test_a_code_for_a_failure_does_not_stretch_the_scale(code):
    text = "human,judge_score" + " / pass,5 / fail,1 / fail,2" * 30 + f" / fail,{code}"
    with pytest.raises(NullbandError, match="row 92: the answer is not a grade from 1 to 5"):
        read(text)
    assert read(text, skip_invalid=True).probabilities[:3] == [1, 0, 0.25]


def test_several_of_a_persons_grades_may_mean_yes():
    pairs = read("human_score,judge_score / 1,1 / 5,4 / 4,3 / 3,3 / ,5", true="4,5")
    assert pairs.outcomes == [False, True, True, False, None]
    assert pairs.judge.columns.scale == JudgeScale(grades=("1", "5"))


@pytest.mark.parametrize("named", [{}, {"answers": ["judge"], "confidences": ["confidence"]}])
def test_one_verdict_with_a_share_for_its_confidence_stays_a_probability(named):
    pairs = read("human,judge,confidence / pass,pass,0.9 / fail,pass,0.6 / fail,fail,0.8", **named)
    assert not pairs.judge and pairs.probabilities == [0.9, 0.6, 0.8]


@pytest.mark.parametrize(
    ("text", "named", "message"),
    [
        ("ann,bob / pass,pass / fail,pass", {}, r"\(ann, bob\).*--answer"),
        ("label,bob / pass,pass / fail,pass", {}, r"\(label, bob\).*--answer"),
        ("label,rating / 1,5 / 0,2", {}, "--answer"),
        ("human,judge_a,judge_b / 1,1,1 / 0,1,0", {}, "human and judge_a, human and judge_b"),
        ("ann,bob / pass,pass / fail,pass", {"answers": ["bob"]}, r"--outcome \(ann\)"),
        ("y,a / 1,1 / 0,0", {"answers": ["a", "A"]}, "name the same column"),
        ("y,a / 1,1 / 0,0", {"answers": ["y"], "outcome": "y"}, "name the same column"),
        ("y,a / 1,1 / 0,0", {"answers": ["a"], "grades": ["1"]}, "two or more"),
        ("y,a / 1,1 / 0,0", {"answers": ["a"], "confidence_order": "ab"}, "with --confidence"),
        ("y,a,b,c / 1,1,1,low / 0,0,0,low", {"answers": "ab", "confidences": "c"}, "for each"),
        ("y,judge,confidence / 1,1,meh / 0,0,very", {}, '"meh", "very".*--confidence-order'),
        (
            "y,judge / 1,pass / 0,fail / 0,ERROR",
            {},
            'row 4: the answer is not yes.*"ERROR".*--grades',
        ),
        ("y,a / 1,pass / 5,fail / 3,fail", {"answers": ["a"]}, "not the classes.*--true 4,5"),
        ("y,a / 1,1 / 2,0 / 3,1 / 5,1", {"answers": ["a"]}, "not the classes"),
        ("y,a / 1,1 / 5,4 / 3,3", {"answers": ["a"], "true": "1"}, "--grades 5,1"),
        ("y,a / fail,1 / pass,2 / pass,5", {"answers": ["a"], "true": "fail"}, "--grades 5,1"),
        ("y,a / 1,1 / 5,4 / 3,3", {"answers": ["a"], "true": "6"}, "must name some"),
    ],
)
def test_what_could_be_read_in_two_ways_or_in_none_is_refused(text, named, message):
    with pytest.raises(NullbandError, match=message):
        read(text, **named)
