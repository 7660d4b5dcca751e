"""Evidence against calibration that stays valid however often one looks.

With a design, it takes one random case per cluster, thinned by weight. That choice can change as
the sample grows, so the guarantee for repeated looks is then approximate.
"""

import math
from itertools import product

import numpy as np
import scipy

from nullband.stats.cells import Bools, Cells, Floats, dot

SHIFTS = np.array([0, 0.2, -0.2, 0.4, -0.4, 0.8, -0.8])
SLOPES = np.array([1, 0.35, 0.5, 0.7, 0.85, 1.2, 1.5, 2])
CLAMP = 0.01
_CHUNK = 1024


def log10_e(cells: Cells) -> float:
    """The e-value: the mean likelihood ratio over 55 curves logit q = a + s·logit p.

    Cases with p exactly 0 or 1 are left out, since clipping them would break the guarantee. By
    Ville's inequality, an honest model ever reaches 100 with probability at most 1%.

    A curve's ratio is Π (q / p)^y·((1 - q) / (1 - p))^(1 - y). Source: Ville (1939).
    """
    return _log10_mean(_log_ratios(_independent(cells)))


def _independent(cells: Cells) -> Cells:
    """A likelihood needs independent cases of equal weight: see `Design.plain_sample`."""
    if (cases := cells.cases) is None:
        return cells
    rows = cases.design.plain_sample()
    return Cells.of(cases.p[rows], cases.y[rows]) if len(rows) else cells.where(slice(0))


def is_clamped(cells: Cells) -> Bools:
    """Vendors state nothing beyond 0.01 and 0.99, so these may stand for something surer."""
    return np.asarray((cells.p <= CLAMP + 1e-9) | (cells.p >= 1 - CLAMP - 1e-9))


def log10_e_despite_clamping(cells: Cells) -> float:
    """As `log10_e`, but no curve may be surer than a clamped p.

    Those cases then count against a model only by being wrong too often. That keeps Ville's
    guarantee for an honest model whose chance lies anywhere beyond the clamp.
    """
    cells = _independent(cells)
    ratios = _log_ratios(cells.where(~is_clamped(cells)))
    ends = cells.where(is_clamped(cells) & (cells.p > 0) & (cells.p < 1))
    sign, stated = np.sign(ends.p - 0.5), scipy.special.logit(ends.p)
    ones, zeros = ends.ones.astype(float), ends.zeros.astype(float)
    for index, (shift, slope) in enumerate(list(product(SHIFTS, SLOPES))[1:]):
        odds = sign * np.minimum(sign * (shift + slope * stated), sign * stated)
        if_true, if_false = (
            scipy.special.log_expit(way * odds) - scipy.special.log_expit(way * stated)
            for way in (1, -1)
        )
        ratios[index] += dot(ones, if_true) + dot(zeros, if_false)
    return _log10_mean(ratios)


def _log10_mean(log_ratios: Floats) -> float:
    return float(scipy.special.logsumexp(log_ratios) - math.log(len(log_ratios))) / math.log(10)


def _log_ratios(cells: Cells) -> Floats:
    low = cells.where((cells.p > 0) & (cells.p <= 0.5))
    high = cells.where((cells.p > 0.5) & (cells.p < 1))
    likelihood = np.zeros((len(SHIFTS), len(SLOPES)))
    # The upper half is mirrored, so that no exponent is ever large and positive.
    for half, hits, sign in ((low, low.ones, 1), (high, high.zeros, -1)):
        shifts, size = sign * SHIFTS[:, None], half.size.astype(float)
        odds = sign * scipy.special.logit(half.p)
        likelihood += shifts * hits.sum() + SLOPES * (hits * odds).sum()
        for start in range(0, len(odds), _CHUNK):
            part = slice(start, start + _CHUNK)
            q_odds = np.exp(shifts)[:, :, None] * np.exp(SLOPES[:, None] * odds[part])
            q_odds += 1
            likelihood -= np.einsum("asi,i", np.log(q_odds, out=q_odds), size[part])
    return np.asarray(likelihood.ravel()[1:] - likelihood[0, 0])


def certain_and_wrong(cells: Cells) -> int:
    """The number of cases with p = 0 that were true, or with p = 1 that were false."""
    return int(cells.ones[cells.p == 0].sum() + cells.zeros[cells.p == 1].sum())
