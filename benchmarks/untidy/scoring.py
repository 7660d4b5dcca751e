"""A written policy on fresh traffic: what it decides alone, and how often that is right.

Each case counts with its true chance of error, and not with a drawn label, so there is next to no
noise. The policy's own `prepare` and `decide` give the decisions.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.untidy.features import TARGET, TRUTH, Cases, Says
from benchmarks.untidy.model import said
from benchmarks.untidy.worlds import World, cheap_sureness, sureness, text_of
from nullband import NullbandError, Policy


@dataclass(frozen=True)
class Score:
    """`kept` has the true figure behind each promise, and `automated` is a share of the traffic."""

    kept: dict[str, float]
    automated: float

    @property
    def false(self) -> bool:
        return any(figure < TARGET for figure in self.kept.values())


def score(policy: Policy, world: World) -> Score:
    cases = world.traffic
    parts = dict(_decided(policy, world))
    kept = {
        name: 1 - float(np.average(cases.error[taken], weights=cases.weight[taken]))
        for name, taken in parts.items()
        if taken.any()
    }
    alone = np.any(list(parts.values()), axis=0)
    if any(own.ties for own in world.features):
        judged = [taken for name, taken in parts.items() if not name.startswith(("gate", "cheap"))]
        if (np.any(judged, axis=0) & (cases.step == 0)).any():
            kept["ties"] = 0.5
    for answer in _protected(policy, world):
        has_it = cases.weight * np.where(cases.answer == answer, 1 - cases.error, cases.error)
        lost = alone & (cases.answer != answer)
        kept[f"recall of {TRUTH[answer]}"] = 1 - float(np.average(lost, weights=has_it))
    return Score(kept, float(np.average(alone, weights=cases.weight)))


def _protected(policy: Policy, world: World) -> set[int]:
    """The answers whose recall the policy promises, or must promise because they are rare."""
    stages = [stage.content for stage in (policy, policy.then) if stage]
    promised = {int(own.get("recall_side") != "accept") for own in stages if own["recall"]}
    return promised | {own.protects for own in world.features if own.protects is not None}


def _decided(policy: Policy, world: World) -> Iterator[tuple[str, np.ndarray]]:
    """The cases of each gate, side and option that acts alone, for each model in turn."""
    cases = world.traffic
    yield "gate", cases.gated & _gate_acts(policy, world)
    left, stages = ~cases.gated, [("", policy, sureness(cases), cases.unanswerable)]
    if policy.then:
        cheap = cheap_sureness(cases, len(world.options))
        stages = [("cheap ", policy, cheap, False), ("dear ", policy.then, *stages[0][2:])]
    for name, stage, sure, failed in stages:
        if world.says and name != "cheap ":
            passes = _judge_passes(stage, world, world.says)
        else:
            passes = _passes(stage, world, cases, sure)
        taken = left & np.logical_not(failed) & passes
        left = left & ~taken
        if world.options == TRUTH or stage.content["options"]:
            for k, option in enumerate(world.options):
                yield name + option, taken & (cases.answer == k)
        else:
            yield name + "any option", taken


def _gate_acts(policy: Policy, world: World) -> bool:
    """The gate looks for one word, so one of its cases stands for all."""
    if not world.gates:
        return False
    text = text_of(world.traffic, int(world.traffic.gated.argmax()))
    try:
        answer = policy.prepare(text)
    except NullbandError:  # A gate without a certificate sends its cases to a person.
        return False
    assert answer is False, f"The policy's gate gave {answer!r}."
    return True


def _judge_passes(policy: Policy, world: World, says: Says) -> np.ndarray:
    """The policy is given the judge's own words, once for each answer and step."""
    decisions = [
        [policy.decide(said(says(world.options, answer, step))) for step in range(3)]
        for answer in range(len(world.options))
    ]
    return (np.array(decisions) != "review")[world.traffic.answer, world.traffic.step]


def _passes(policy: Policy, world: World, cases: Cases, sure: np.ndarray) -> np.ndarray:
    """The policy is asked once about each distinct answer of the model."""
    keys = cases.answer * 10_000 + (sure * 10_000).round().astype(int)
    distinct = np.flatnonzero(np.bincount(keys))
    columns = world.probabilities(distinct // 10_000, distinct % 10_000 / 10_000)
    answers = columns.get("probability") or [
        dict(zip(world.options, shares, strict=True))
        for shares in zip(*columns.values(), strict=True)
    ]
    passes = np.zeros(distinct[-1] + 1, dtype=bool)
    passes[distinct] = np.array(policy.decide(answers)) != "review"
    return passes[keys]
