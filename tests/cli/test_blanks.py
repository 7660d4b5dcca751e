"""Rows without an outcome earn no certificate that the whole file would not."""

import json
from bisect import bisect
from itertools import islice, product
from string import ascii_lowercase

import numpy as np
import pytest
from scipy import stats

from nullband import NullbandError, assess
from nullband.stats.answers import from_truth, with_design
from nullband.stats.selection import LEVEL, scores_differ
from tests.support import plain

QUICK = {"worlds": 100, "resamples": 100}
ORDERS = {
    "highest first": lambda p: -p,
    "lowest first": lambda p: p,
    "surest first": lambda p: -np.abs(p - 0.5),
    "least sure first": lambda p: np.abs(p - 0.5),
}


def honest(n, seed=0):
    return plain.pairs(n, seed, shape=(0.3, 0.3), decimals=4)


def as_file(p, y):
    rows = "".join(f"{a},{b:.0f}\n" for a, b in zip(p, y, strict=True))
    return f"p,y\n{rows}".replace("nan", "").encode()


def blanked(y, kept):
    return np.where(kept, y, np.nan)


def accepting(p, y, **options):
    return assess(p, y, sides="accept", accept_target=0.9, **QUICK, **options)


def votes(result):
    [row] = [row for row in result.tables["cutoffs"] if row["certified"]]
    return row["n"], row["n_right"], row["lost_votes"]


@pytest.mark.parametrize("claim", [[], ["--sampled-at-random"]])
def test_the_top_of_a_sorted_file_certifies_nothing_below_it(nullband, claim):
    p, y = honest(3000)
    order = np.argsort(-p)
    table = as_file(p[order], blanked(y[order], np.arange(3000) < 200))
    found = nullband("check", "-", "--json", *claim, stdin=table).json
    assert (found["n"], found["lost"], found["reject_cutoff"]) == (200, 2800, None)
    assert (found["automated_share"] or 0) <= 200 / 0.9 / 3000
    said = " ".join(found["notes"])
    assert "not picked at random" in said and "add --sampled-at-random" not in said


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("blanks", [1, 3, 30, 570])
def test_blanks_at_the_end_of_a_sorted_file_are_lost_however_few(order, blanks):
    p, y = honest(600)
    rows = np.argsort(ORDERS[order](p))
    assert assess(p[rows], blanked(y[rows], np.arange(600) < 600 - blanks), **QUICK).lost == blanks


def test_blanks_at_the_end_of_a_roughly_sorted_file_are_lost():
    p, y = honest(1000)
    rows = np.argsort(-np.abs(p - 0.5).round(1), kind="stable")
    assert assess(p[rows], blanked(y[rows], np.arange(1000) < 300), **QUICK).lost == 700


def test_sorting_by_the_outcome_does_not_excuse_the_blanks_that_it_moves_to_the_end():
    found = accepting([0.95] * 300, [1] * 250 + [0] * 10 + [None] * 40)
    assert (found.lost, found.accept_cutoff) == (40, None)


def test_a_classifiers_file_that_is_labelled_one_answer_at_a_time_is_no_random_sample():
    shares = [[0.98, 0.01, 0.01]] * 100 + [[0.01, 0.98, 0.01], [0.01, 0.01, 0.98]] * 100
    found = assess(shares, ["a"] * 100 + [None] * 200, classes=["a", "b", "c"], **QUICK)
    assert (found.n, found.lost, found.accept_cutoff) == (100, 200, None)


def test_blanks_at_the_end_of_a_shuffled_file_have_no_vote_and_pay_for_many_looks():
    p, y = honest(2000)
    found = assess(p, blanked(y, np.arange(2000) < 500), **QUICK)
    growing = assess(p[:500], y[:500], still_labelling=True, **QUICK)
    assert found.clearance == "certified" and found.tables | {"rates": []} == growing.tables
    assert found.tables["cutoffs"] != assess(p[:500], y[:500], **QUICK).tables["cutoffs"]


@pytest.mark.slow
def test_ten_looks_that_end_with_the_whole_file_keep_the_promise():
    """Exactly: one rung that is just under the target passes with up to so many errors."""

    def passes(labels, errors):
        outcomes = np.full((1000, 2), np.nan)
        outcomes[:labels] = 0
        outcomes[:labels, 0] = np.random.default_rng(0).permutation(labels) >= errors
        return accepting([0.95, 0.05] * 1000, outcomes.ravel()).clearance == "certified"

    chances, false = np.ones(1), 0.0  # Of each number of errors, with no certificate so far.
    for labels in range(100, 1001, 100):
        chances = np.convolve(chances, stats.binom.pmf(np.arange(101), 100, 0.1))
        failing = bisect(range(labels // 10), False, key=lambda k, n=labels: not passes(n, k))
        false += chances[:failing].sum()
        chances[:failing] = 0
    assert 0.03 < false <= 0.05


def test_a_blank_is_wrong_only_on_the_cutoffs_that_it_passes():
    found = accepting([0.99] * 3 + [0.6] * 100 + [0.99] * 197, [None] * 103 + [1] * 197)
    assert (found.n, found.lost, found.accept_cutoff) == (197, 103, 0.99)
    assert votes(found) == (200, 197, 3)


def test_a_blank_without_a_weight_weighs_as_much_as_any_row():
    p, y, weights = [0.99] * 404, [None] * 4 + [1] * 400, [1, 3] * 200
    found, heavy = (accepting(p, y, weights=[w] * 4 + weights) for w in (None, 3))
    assert found.tables["cutoffs"] == heavy.tables["cutoffs"]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("0.99,maybe", (201, 200, 1)),
        ("0.2,maybe", (200, 200, 0)),
        ("high,1", (201, 200, 1)),
        (",maybe", (201, 200, 1)),
        ("NA,", (201, 200, 1)),
        (",0", (201, 200, 1)),
    ],
)
def test_each_kind_of_faulty_row_has_its_vote(nullband, tmp_path, row, expected):
    table = "p,y\n" + "0.99,1\n" * 100 + f"{row}\n" + "0.99,1\n0.1,0\n" * 100
    flags = ("--skip-invalid", "--sides", "accept", "--policy", tmp_path / "policy.json")
    nullband("check", "-", *flags, stdin=table.encode())
    cut = json.loads((tmp_path / "policy.json").read_text())["accept"]
    assert (cut["n"], cut["n_right"], cut["lost"]) == expected
    assert cut["share"] < 0.668


def test_a_partly_labelled_table_names_its_way_on(nullband):
    p, y = honest(5000)
    kept = np.random.default_rng(1).permutation(5000) < 200
    table = as_file(p, blanked(y, kept))
    stuck = nullband("check", "-", "--require", "certified", stdin=table, status=1)
    assert "--sampled-at-random" in stuck.out
    found = nullband("check", "-", "--sampled-at-random", "--json", stdin=table).json
    alone = assess(p[kept], y[kept]).to_dict()
    assert found.pop("columns") == {"outcome": ["y"], "probability": ["p"]}
    extra = {key: found[key] for key in ("notes", "rates", "rate", "rate_low", "rate_high")}
    assert found["clearance"] == "certified" and found == alone | extra
    assert found["rate_low"] < found["rate"] < found["rate_high"]


def test_no_message_advises_leaving_a_case_out():
    for outcomes in ([1, 0.5], np.ma.array([1, 0], mask=[0, 1])):
        with pytest.raises(NullbandError, match="Write None"):
            assess([0.9, 0.2], outcomes)
    with pytest.raises(NullbandError, match="no case has both"):
        assess([0.9, None], [None, 1])


def test_copies_in_a_column_of_text_have_one_vote(nullband):
    words = ["".join(word) for word in islice(product(ascii_lowercase, repeat=3), 10)]
    rows = "".join(f"0.99,1,Order {n} is {words[n % 10]}\n" for n in range(200))

    def clearance(column, *flags):
        table = f"p,y,{column}\n{rows}".encode()
        found = nullband("check", "-", "--accept-target", "0.9", "--json", *flags, stdin=table)
        return found.json["clearance"]

    assert clearance("path") == "certified"
    assert clearance("text") == clearance("path", "--text", "path") == "not_yet"
    assert accepting([0.99] * 200, [1] * 200, texts=[None, ""] * 100).clearance == "certified"


@pytest.mark.slow
def test_the_two_sample_test_agrees_with_scipy():
    rng, seen = np.random.default_rng(0), set()
    for _ in range(200):
        p = rng.random(600)
        picked = rng.random(600) < 0.3 + 0.25 * p
        tests = (stats.ks_2samp(s[picked], s[~picked]) for s in (p, np.abs(p - 0.5)))
        chance = 2 * min(test.pvalue for test in tests)
        if not LEVEL / 2 < chance < 2 * LEVEL:
            seen.add(found := scores_differ(from_truth(p, p > 0.5), picked))
            assert found == (chance < LEVEL)
    assert seen == {True, False}


def test_conversations_that_were_picked_whole_are_still_a_random_pick():
    rng, clusters = np.random.default_rng(0), np.arange(2000) // 20
    for _ in range(30):
        p = (rng.random(100)[clusters] + rng.normal(0, 0.02, 2000)).clip(0, 1)
        judged = with_design(from_truth(p, p > 0.5), None, clusters)
        assert not scores_differ(judged, clusters < 30)
