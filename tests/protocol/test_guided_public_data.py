"""Guided back-tests of 300 labels on public data."""

import json

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from tests.support.guided import guided
from tests.support.studies import read_csv

ANALYSIS = {"analysis": {"worlds": 1000, "resamples": 200, "target": 0.9}}


def test_spam_ends_in_a_policy_that_holds_on_the_whole_pool(project, nullband, shared):
    """The data has no model's answers, so they are generated: naive Bayes, from other messages."""
    rows = read_csv(shared / "sms_spam/corpus.csv")
    training, rows, words = rows[:1000], rows[1000:], CountVectorizer()
    counts = words.fit_transform(row["text"] for row in training)
    scorer = MultinomialNB().fit(counts, [row["label"] for row in training])
    scores = scorer.predict_proba(words.transform(row["text"] for row in rows))[:, 1]
    rows = [row | {"probability": round(p, 6)} for row, p in zip(rows, scores, strict=True)]
    guided(project, rows, sample=300, back_test=True, sections=ANALYSIS).run()
    nullband("policy", "first", "--out", path := project.root / "policy.json", study=project)
    policy = json.loads(path.read_text())
    accepted = [r["label"] for r in rows if r["probability"] >= policy["accept"]["cutoff"]]
    rejected = [r["label"] for r in rows if r["probability"] <= policy["reject"]["cutoff"]]
    assert len(project.table("labels")) <= 300
    assert accepted.count("1") >= 0.9 * len(accepted) > 300
    assert rejected.count("0") >= 0.9 * len(rejected) > 3000


def test_a_model_that_is_never_right_nine_times_in_ten_is_refused(project, nullband, shared):
    rows = read_csv(shared / "clinc_scope/cases.csv")
    guided(project, rows, sample=300, back_test=True, sections=ANALYSIS).run()

    assert project.verdict()["clearance"] in ("not_yet", "out_of_reach")
    nullband("policy", "first", "--out", path := project.root / "p.json", study=project, status=1)
    assert not path.exists()
