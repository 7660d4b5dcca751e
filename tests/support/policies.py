"""Policies from small generated rounds."""

from nullband import Policy
from nullband.protocol.certifying import write_policy
from nullband.protocol.frozen import OpenRound
from tests.support.studies import MEASURING, SEALING, generated

QUICK = {"target": 0.7, "worlds": 300, "resamples": 100, "cutoff_method": "walk"}


def clear_cases(n=80):
    """The model is sure of each of these, and right."""
    for number, row in enumerate(generated(n)):
        odds, label = (96, "yes") if number % 2 else (4, "no")
        text = f"{row['text'].split(' has ')[0]} by ana@example.com, café, has odds {odds}."
        yield row | {"text": text, "label": label, "probability": odds / 100}


def policy_of(project, question=None, model=None):
    round_ = OpenRound.of(project.study.about("first", question), "first")
    path = project.root / f"{question or 'policy'}.json"
    write_policy(round_, path, model=model, audit_share=0.3)
    return Policy.load(path)


def certified(project, model, **sections):
    project.fill(clear_cases(), models={"m": model}, analysis=QUICK, **sections)
    assert not project.run(steps=SEALING + MEASURING[:1]).problems
    return policy_of(project)


def certified_together(project, model):
    """Policies for "urgent" and "spam", of a round that also asks "late", which has a gate."""
    gate = {"kind": "pattern", "pattern": "aaaab", "audit": 0, "absent": True}
    questions = {name: {"text": f"Is it {name}?"} for name in ("urgent", "late", "spam")}
    questions["late"]["gates"] = [gate]
    rows = (row | dict.fromkeys(questions, row["label"]) for row in clear_cases())
    del project.settings["question"]
    project.fill(rows, models={"m": model}, analysis=QUICK, questions=questions)
    assert not project.run(steps=SEALING + MEASURING[:1]).problems
    return [policy_of(project, name) for name in ("urgent", "spam")]
