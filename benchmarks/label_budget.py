"""What a label budget buys: `python -m benchmarks.label_budget DATA [TRIALS] [slips]`.

DATA is a folder with pools/{tacred,resnet34,cifar100}.csv, nfl_elo/nfl_elo_games.csv and
three_labellers/labels.csv; see docs/methods.md. Without it, only the generated pools are used.
`slips` gives only the tables on appeals.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import polars as pl
from joblib import Parallel, delayed
from scipy.special import expit, logit

from benchmarks.measuring import table
from nullband.core.analysis import Analysis
from nullband.stats.answers import from_truth
from nullband.stats.cutoffs import giving_in, turns
from nullband.stats.cutoffs.claims import passing
from nullband.stats.levels import try_level
from nullband.stats.planning.forecast import Draw, simulate_study

BUDGETS = (200, 400, 1000)
SLIPS, LOOKS = (0, 0.02, 0.05), 400
DRAWS: tuple[Draw, ...] = ("random", "guided")
Pool = tuple[np.ndarray, np.ndarray, float]
"""Scores, labels and the target."""


class Outcome(NamedTuple):
    """The accept side's share over its best share, and the share that both sides decide. A false
    certificate counts as 0 in each, and `false` is the rate of those."""

    accept_yield: float
    automated: float
    false: float


def generated_pools() -> dict[str, Pool]:
    rng = np.random.default_rng(0)
    rare = rng.random(100_000) < 0.015
    log_odds = 3.6 * rng.normal(3.6 * rare, 1) - 3.6**2 / 2 + logit(0.015)
    q = rng.beta(0.6, 0.6, 20_000)
    return {
        "rare (generated)": (expit(1.3 * log_odds + 0.5).round(2), rare, 0.9),
        "balanced (generated)": (q.round(2), rng.random(len(q)) < expit(0.8 * logit(q)), 0.9),
    }


def public_pools(data: Path) -> dict[str, Pool]:
    def pool(file: str, p: str, y: pl.Expr, target: float) -> Pool:
        frame = pl.read_csv(data / file, infer_schema_length=None).select(p=p, y=y).drop_nulls()
        return frame["p"].to_numpy(), frame["y"].to_numpy(), target

    right, result = pl.col("true_label") == pl.col("pred_label"), pl.col("result1")
    won = pl.when(result != 0.5).then(result == 1)
    return {
        "tacred": pool("pools/tacred.csv", "proxy_score", pl.col("label").cast(pl.Boolean), 0.8),
        "resnet34": pool("pools/resnet34.csv", "confidence", right, 0.95),
        "cifar100": pool("pools/cifar100.csv", "confidence", right, 0.9),
        "nfl": pool("nfl_elo/nfl_elo_games.csv", "elo_prob1", won, 0.75),
    }


def best_share(p: np.ndarray, y: np.ndarray, target: float) -> float:
    order = np.argsort(-p, kind="stable")
    ends = np.flatnonzero(np.append(np.diff(p[order]) < 0, True)) + 1
    return float(ends[y[order].cumsum()[ends - 1] / ends >= target].max() / len(p))


def mean_yield(pool: Pool, draw: Draw, labels: int, trials: int, **settings: Any) -> Outcome:
    p, y, target = pool
    judged, analysis = from_truth(p, y), Analysis(target=target, **settings)
    shares, false = {"accept": 0.0, "reject": 0.0}, 0
    for rng in map(np.random.default_rng, range(trials)):
        held = []
        for trial in simulate_study(judged, analysis, draw, labels, try_level(), rng):
            taken = passing(judged, analysis, trial.side, trial.cutoff)
            held.append((y[taken] == (trial.side == "accept")).mean() >= target)
            shares[trial.side] += held[-1] * taken.mean() / trials
        false += not all(held)
    return Outcome(shares["accept"] / best_share(*pool), sum(shares.values()), false / trials)


def unhidden_yield(pool: Pool, trials: int) -> Outcome:
    with mock.patch.object(turns, "PLAIN_TO_SEE", 0):
        return mean_yield(pool, "guided", 400, trials, sides="accept")


def rows(pools: dict[str, Pool], trials: int) -> Iterator[list[str]]:
    found = []
    for name, pool in pools.items():
        cells = (delayed(mean_yield)(pool, d, n, trials) for d in DRAWS for n in BUDGETS)
        yields, _, false = np.array(Parallel(-1)(cells)).T.reshape(3, len(DRAWS), -1)
        found.append(yields)
        about = [name, f"{pool[2]:g}", f"{best_share(*pool):.3f}"]
        yield [*about, *map(_shown, yields), f"{false.max():.1%}"]
    yield ["**Mean**", "", "", *map(_shown, np.mean(found, axis=0)), ""]


def cost_rows(pools: dict[str, Pool], trials: int) -> Iterator[list[str]]:
    """At 400 labels: one side, with and without hiding; both, with and without the rare rule."""
    found = []
    for name, pool in pools.items():
        alone = dict.fromkeys(("accept_target", "reject_target"), pool[2])
        one_side, hidden, unhidden, *both = Parallel(-1)(
            [
                *(delayed(mean_yield)(pool, d, 400, trials, sides="accept") for d in DRAWS),
                delayed(unhidden_yield)(pool, trials),
                *(delayed(mean_yield)(pool, "random", 400, trials, **own) for own in ({}, alone)),
            ]
        )
        yields = [own.accept_yield for own in (one_side, hidden, unhidden)]
        found.append([*yields, *(own.automated for own in both)])
        yield [name, *(f"{value:.2f}" for value in found[-1])]
    yield ["**Mean**", *(f"{value:.2f}" for value in np.mean(found, axis=0))]


def guided_on_looks(
    p: np.ndarray, looks: np.ndarray, analysis: Analysis, appeals: bool, rng: np.random.Generator
) -> np.ndarray:
    """The cases that the accept side takes after a guided round. `looks` has three for each."""
    pool, later = from_truth(p, looks[:, 0]), looks[:, 1:] * 1 if appeals else None
    chosen = simulate_study(pool, analysis, "guided", LOOKS, try_level(), rng, later)
    cutoffs = [trial.cutoff for trial in chosen if trial.side == "accept"]
    return p >= min(cutoffs, default=np.inf)


def slipping_yield(
    pool: Pool, slips: float, appeals: bool, trials: int, **settings: Any
) -> tuple[float, ...]:
    """The yield, and the rate of certificates that are false against the majority of three."""
    p, y, target = pool
    outvoted = 3 * slips**2 - 2 * slips**3
    majority, share, false = np.where(y, 1 - outvoted, outvoted), 0.0, 0
    for rng in map(np.random.default_rng, range(trials)):
        looks = y[:, None] ^ (rng.random((len(y), 3)) < slips)
        taken = guided_on_looks(p, looks, Analysis(target=target, **settings), appeals, rng)
        if taken.any() and majority[taken].mean() < target:
            false += 1
        else:
            share += taken.mean() / trials
    return share / best_share(*pool), false / trials


def team_yield(pool: Pool, slips: float, trials: int, **settings: Any) -> tuple[float, ...]:
    """Another person takes each second look, so what the appeals gain needs no proof."""
    limits = ("MORE_DECOYS_FROM", "PROOF_NEEDED_FROM", "THIRDS_MATTER_FROM")
    with mock.patch.multiple(giving_in, **dict.fromkeys(limits, np.inf)):
        return slipping_yield(pool, slips, True, trials, **settings)


def slip_rows(pools: dict[str, Pool], trials: int, **settings: Any) -> Iterator[list[str]]:
    found = []
    for name, pool in pools.items():
        cells = [
            delayed(slipping_yield)(pool, slips, appeals, trials, **settings)
            for appeals in (False, True)
            for slips in SLIPS
        ]
        cells += [delayed(team_yield)(pool, slips, trials, **settings) for slips in SLIPS]
        yields, false = np.array(Parallel(-1)(cells)).T.reshape(2, 3, -1)
        found.append(yields)
        yield [name, *map(_shown, found[-1]), f"{false[1:].max():.1%}"]
    yield ["**Mean**", *map(_shown, np.mean(found, axis=0)), ""]


def people_rows(data: Path, trials: int) -> Iterator[list[str]]:
    """Three people's labels in a random order, with a generated model that sees their mean through
    noise. In the last row its scores say nothing, and every cutoff is just under the target."""
    labels = pl.read_csv(data / "three_labellers/labels.csv").drop("id").to_numpy() == 0
    rng = np.random.default_rng(0)
    labels = labels[rng.choice(len(labels), 10_000)]
    majority, seen = labels.sum(axis=1) >= 2, rng.normal(labels.mean(axis=1), 0.4)
    stated = expit(6.5 * seen - 2.3).round(3)
    for name, p, target in [
        ("Target 0.95", stated, 0.95),
        ("Target 0.97", stated, 0.97),
        ("Just under the target", np.full(len(seen), 0.99), majority.mean() + 0.001),
    ]:
        analysis, row = Analysis(sides="accept", accept_target=target), [name]
        for appeals in (False, True):
            share = false = 0.0
            for rng in map(np.random.default_rng, range(trials)):
                taken = guided_on_looks(p, rng.permuted(labels, axis=1), analysis, appeals, rng)
                is_false = taken.any() and majority[taken].mean() < target
                share, false = share + (0 if is_false else taken.mean()), false + is_false
            row.append(f"{share / trials:.2f}, {false / trials:.1%}")
        yield row


def _shown(values: np.ndarray) -> str:
    return " / ".join(f"{value:.2f}" for value in values)


if __name__ == "__main__":
    data, trials = sys.argv[1:2], int((sys.argv[2:] or ["200"])[0])
    pools = (public_pools(Path(data[0])) if data else {}) | generated_pools()
    rates = " / ".join(f"{rate:.0%}" for rate in SLIPS)
    columns = [f"One look, slips of {rates}", "Appeals", "By another person"]
    columns.append("Most false certificates")
    table(["Both answers tested", *columns], slip_rows(pools, trials))
    table(["Yes alone", *columns], slip_rows(pools, trials, sides="accept"))
    if data:
        table(["Three people", "One look", "Appeals"], people_rows(Path(data[0]), trials))
    if sys.argv[3:] == ["slips"]:
        sys.exit()
    sizes = " / ".join(f"{n:,}" for n in BUDGETS)
    header = ["Pool", "Target", "Best share", f"Walk, {sizes} labels", f"Guided, {sizes}"]
    table([*header, "Most false certificates"], rows(pools, trials))
    one_side = ["One side, walk", "One side, guided", "The same, nothing hidden"]
    table(["Pool", *one_side, "Automated", "By accuracy alone"], cost_rows(pools, trials))
