"""The one certifier: which cutoffs and gates the votes allow a policy to act on.

Rounds, guided rounds, ready pairs, cascades and forecasts all come here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nullband.core.analysis import Analysis
from nullband.stats.cells import Bools
from nullband.stats.cutoffs.candidates import candidates, sequence
from nullband.stats.cutoffs.claims import Claim, ClaimKey, by_answer, claims, passing, protecting
from nullband.stats.cutoffs.gates import (
    Audit,
    GateTrial,
    gate_trials,
    models_share,
    recall_with_gates,
)
from nullband.stats.cutoffs.guided import GuidedWalk
from nullband.stats.cutoffs.rare import SIDE_AGAINST, rare_answer
from nullband.stats.cutoffs.sharing import equal_shares, is_possible, shares_among
from nullband.stats.cutoffs.trials import Trial, with_widest_chosen
from nullband.stats.cutoffs.votes import Count
from nullband.stats.cutoffs.walk import levels_passed_on, recall_trial, walk
from nullband.stats.levels import Look
from nullband.stats.sample import Sample


@dataclass(frozen=True)
class Certificate:
    """Every test that was made, whether or not one passed. `level` is what the last look spent.

    With a `rare_answer`, the two `accuracy_alone` figures say what leaving that rule out would
    automate, and what share of that answer's cases it would decide wrongly.
    """

    method: str
    level: float
    trials: list[Trial] = field(default_factory=list)
    gates: list[GateTrial] = field(default_factory=list)
    rare_answer: str | None = None
    accuracy_alone_share: float | None = None
    accuracy_alone_loses: float | None = None

    @property
    def chosen(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.chosen]

    @property
    def recall(self) -> Trial | None:
        """The widest recall that passed, on a side that has a cutoff."""
        sides = {trial.side for trial in self.chosen}
        passed = (t for t in self.trials if t.measure == "recall" and t.reaches_target)
        return max((t for t in passed if t.side in sides), key=lambda t: t.width, default=None)


@dataclass(frozen=True)
class Evidence:
    """What one look at a round or a file sees."""

    sample: Sample
    look: Look = field(default_factory=Look)
    audits: Sequence[Audit] = ()


def certify(analysis: Analysis, *looks: Evidence) -> Certificate:
    """Test at each look, the latest last. What an earlier one certified still stands.

    >>> from nullband.stats.answers import from_truth
    >>> p = np.repeat([0.99, 0.6, 0.01], 60)
    >>> found = certify(Analysis(), Evidence(Sample(from_truth(p, p > 0.9))))
    >>> [(trial.side, trial.cutoff) for trial in found.chosen]
    [('accept', 0.99), ('reject', 0.01)]
    """
    method, last = analysis.cutoff_method, looks[-1]
    rare = rare_answer(last.sample, analysis, last.audits)
    trials: list[Trial] = []
    gates: dict[str, GateTrial] = {}
    for seen in looks:
        found = _trials(seen, analysis, rare)
        if seen is not last:
            found = [t for t in found if t.chosen or (t.measure == "recall" and t.reaches_target)]
        trials += found
        standing = {name: gate for name, gate in gates.items() if not gate.obstacle}
        gates = {gate.gate: gate for gate in gate_trials(seen.audits, seen.look)}
        gates |= {name: gate for name, gate in standing.items() if gates[name].obstacle}
    level = last.look.by_method(method).level
    found_so_far = Certificate(method, level, with_widest_chosen(trials), [*gates.values()], rare)
    return _concluded(found_so_far, last, analysis)


def certify_guided(guided: GuidedWalk) -> Certificate:
    """What the labels that the walk has had so far certify."""
    seen = Evidence(guided.random_share(), Look(guided.level, one_look=False), guided.audits)
    gates = gate_trials(seen.audits, seen.look)
    found = Certificate("guided", guided.level, guided.trials(), gates, guided.rare_answer())
    return _concluded(found, seen, guided.analysis)


def could_certify(sample: Sample, analysis: Analysis, level: float, *, unseen: int = 0) -> bool:
    """Whether these scores could certify, if they and `unseen` more cases were all right."""
    asked = claims(sample.scored, analysis)
    if analysis.cutoff_method == "candidates":
        cutoffs = 1 if sample.scored.ranked else len(set(analysis.cutoffs))
        level /= max(1, len(equal_shares(asked))) * cutoffs
    return any(is_possible(sample, claim, level, unseen) for claim in asked)


def looks_by_claim(asked: list[Claim], seen: Evidence, analysis: Analysis) -> dict[ClaimKey, Look]:
    """Each side's or option's part of a look. One that cannot pass takes nothing from the others.

    A sample that may grow is shared equally, so that the shares are the same at every look.
    """
    sample, method = seen.sample, analysis.cutoff_method
    look = _models_look(seen).by_method(method)
    own = equal = equal_shares(asked)
    if look.one_look and method == "walk":
        own = shares_among(asked, sample, analysis, look.level)
    return {key: look.times(own.get(key, 1 / max(1, len(own)))) for key in equal}


def decided(sample: Sample, analysis: Analysis, trials: Sequence[Trial]) -> Bools:
    """The cases that one of these cutoffs decides."""
    found = np.zeros(len(sample.scored.p), dtype=bool)
    for trial in trials:
        found |= passing(sample.scored, analysis, trial.side, trial.cutoff, trial.option)
    return found


def _trials(seen: Evidence, analysis: Analysis, rare: str | None) -> list[Trial]:
    sample = seen.sample
    if not len(sample.scored.p):
        return []
    asked = claims(sample.scored, analysis)
    looks = looks_by_claim(asked, seen, analysis)
    asked = protecting(rare, asked, analysis)
    raised: dict[ClaimKey, float] = {}
    if (
        sample.scored.ranked
        and by_answer(sample.scored, analysis)
        and analysis.cutoff_method == "walk"
    ):
        each = looks[asked[0].key]  # Answers share equally.
        among = round(_models_look(seen).level / each.level)
        raised = levels_passed_on(sample, asked, each, among)
    return with_widest_chosen(
        trial
        for claim in asked
        for trial in _tested(sample, claim, analysis, looks[claim.key], raised.get(claim.key, 1))
    )


def _models_look(seen: Evidence) -> Look:
    """What the gates leave of a look."""
    return seen.look.times(models_share(seen.audits, seen.look.level))


def _tested(
    sample: Sample, claim: Claim, analysis: Analysis, look: Look, passed_on: float
) -> Iterator[Trial]:
    method = analysis.cutoff_method
    if claim.recall:
        if len(claim.rows):
            yield recall_trial(sample, claim, look, method)
        return
    if method == "walk":
        found = walk(sample, claim, look, passed_on)
    else:
        found = (candidates if method == "candidates" else sequence)(sample, claim, analysis, look)
    everything = Count(sample, np.arange(len(claim.right)), claim.right, claim.within).whole()
    blanket = None
    for trial in found:
        if blanket is None:
            blanket = everything.lower_bound(claim.target, replace(look, level=trial.level))
        # Taking every case would not keep a recall, so it is no rival to such a cutoff.
        yield trial if claim.has_recall else replace(trial, blanket_bound=blanket)


def _concluded(found: Certificate, seen: Evidence, analysis: Analysis) -> Certificate:
    """What follows from the chosen cutoffs for an answer that a recall protects."""
    answer = found.rare_answer or ("true" if analysis.recall else None)
    if not answer:
        return found
    side, sample = SIDE_AGAINST[answer], seen.sample
    protected = sample.scored.y == (answer == "true")
    against = [gate for gate in found.gates if not gate.obstacle and gate.decision != answer]
    if against:
        names = {gate.gate for gate in against}
        taken = decided(sample, analysis, [trial for trial in found.chosen if trial.side == side])
        audits = [audit for audit in seen.audits if audit.gate in names]
        look = replace(seen.look, level=sum(gate.level for gate in against))
        tally = recall_with_gates(sample, taken, protected, audits)
        if not tally.reaches(analysis.recall or analysis.target, look):
            gates = [replace(g, obstacle="recall") if g.gate in names else g for g in found.gates]
            found = replace(found, gates=gates)
    if not found.rare_answer:
        return found
    without = with_widest_chosen(trial for trial in found.trials if trial.measure == "accuracy")
    if not (alone := [trial for trial in without if trial.chosen]):
        return found
    taken = decided(sample, analysis, [trial for trial in alone if trial.side == side])
    cases = protected & sample.known
    weights = None if sample.scored.weights is None else sample.scored.weights[cases]
    return replace(
        found,
        accuracy_alone_share=min(1.0, sum(trial.share for trial in alone)),
        accuracy_alone_loses=float(np.average(taken[cases], weights=weights))
        if cases.any()
        else None,
    )
