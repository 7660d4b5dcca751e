"""The search for weak slices: its test against SciPy, its power, and its false findings."""

from functools import cache
from itertools import product

import numpy as np
import pytest
import scipy

from nullband.stats.slices import LEVEL, RANK_LEVELS, Counts, Searched, p_value, weak_slices
from tests.support.studies import read_csv

N, PLANTED, STUDIES = 600, 90, 400


def anything(*_):
    return True


@cache
def generated_texts():
    """Words by Zipf's law, in texts of very different lengths."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(letters) for letters in product("abcdefghijkl", repeat=3)])
    odds = 1 / np.arange(1, len(words) + 1)
    sizes = rng.lognormal(3, 0.6, 3000).astype(int) + 1
    drawn = np.split(rng.choice(words, sizes.sum(), p=odds / odds.sum()), sizes.cumsum()[:-1])
    return [" ".join(own) for own in drawn]


def is_found(corpus, kind, seed):
    """The planted slice, or one of its kind that is mostly the same. With none planted, any."""
    rng = np.random.default_rng(seed)
    texts = [corpus[i] for i in rng.choice(len(corpus), N, replace=False)]
    columns = {name: rng.choice(list("abcdef"), N) for name in "wxy"} | {"z": rng.random(N)}
    inside = rng.permutation(N) < (PLANTED if kind else 0)
    if kind == "word":
        texts = [f"{text} refund" if own else text for text, own in zip(texts, inside, strict=True)]
    elif kind == "column":
        columns["w"] = np.where(inside, "g", columns["w"])
    elif kind == "length":
        inside = np.argsort(np.argsort(list(map(len, texts)))) >= N - PLANTED
    wrong = rng.random(N) < np.where(inside, 0.3, 0.1)
    cells = {name: list(map(str, own)) for name, own in columns.items()}
    found = weak_slices(Searched(wrong, rng.random(N), texts, cells), anything)
    if not kind:
        return bool(found)
    same = [own.inside for own in found if own.rule.kind == kind]
    return any(2 * (own & inside).sum() > (own | inside).sum() for own in same)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["word", "length", "column", None])
@pytest.mark.parametrize("real", [False, True])
def test_a_planted_slice_is_found_and_no_other(request, kind, real):
    corpus, studies = generated_texts(), STUDIES // 4
    if real:
        messages = request.getfixturevalue("shared") / "sms_spam" / "corpus.csv"
        corpus, studies = [row["text"] for row in read_csv(messages)], STUDIES
    share = np.mean([is_found(corpus, kind, seed) for seed in range(studies)])
    print(kind, real, share)
    assert share >= 0.5 if kind else share <= 0.05


def test_the_halves_together_spend_the_level():
    assert 2 * sum(RANK_LEVELS) == pytest.approx(LEVEL)


def test_the_test_is_fishers():
    rng = np.random.default_rng(0)
    for n in (5, 40, 900):
        wrong, inside = rng.random((2, n)) < [[0.3], [0.4]]
        table = [[(a & b).sum() for b in (wrong, ~wrong)] for a in (inside, ~inside)]
        expected = scipy.stats.fisher_exact(table, alternative="greater").pvalue
        assert p_value(Counts.of(wrong, inside)) == pytest.approx(expected)


def test_strata_are_summed_exactly():
    assert p_value(Counts(4, 2, 2, 2), Counts(3, 1, 1, 1)) == pytest.approx(1 / 6 * 1 / 3)


def test_copies_of_a_few_mistakes_are_no_slice():
    rng, related = np.random.default_rng(0), np.r_[np.arange(540), np.repeat([540, 541, 542], 20)]
    texts = [*generated_texts()[:540], *["refund"] * 60]
    cases = (np.r_[rng.random(540) < 0.1, np.ones(60, dtype=bool)], rng.random(N), texts, {})
    assert weak_slices(Searched(*cases), anything)
    assert not weak_slices(Searched(*cases, related=related), anything)
    one, other = Searched(*cases, related=related).halves
    assert not set(related[one]) & set(related[other])


def test_a_slice_that_only_mirrors_the_strata_is_not_weak():
    rng, strata = np.random.default_rng(0), np.arange(N) // 200
    wrong = rng.random(N) < np.where(strata == 0, 0.4, 0.05)
    cases = (wrong, rng.random(N), [], {"team": list(map(str, strata))})
    assert weak_slices(Searched(*cases), anything)
    assert not weak_slices(Searched(*cases, strata=strata), anything)


def test_what_only_one_half_shows_is_not_reported():
    keys, team = np.random.default_rng(0).random(N), ["a", "b", "b", "b"] * (N // 4)
    one, _ = Searched(np.zeros(N, dtype=bool), keys, [], {}).halves
    wrong = np.isin(np.arange(N), one) & (np.array(team) == "a")
    assert not weak_slices(Searched(wrong, keys, [], {"team": team}), anything)
