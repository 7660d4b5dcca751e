"""Tango's interval from its definition, with a numerical fit in place of the closed form."""

import numpy as np
from scipy import optimize, special, stats


def score_interval(wins, losses, n):
    counts, seen = np.array([wins, losses, n - wins - losses]), (wins - losses) / n

    def excess(d):
        def cells(loss):
            return np.array([loss + d, loss, 1 - 2 * loss - d])

        fit = optimize.minimize_scalar(
            lambda loss: -special.xlogy(counts, cells(loss)).sum(),
            bounds=(max(0, -d), (1 - d) / 2),
            options={"xatol": 1e-12},
        )
        variance = cells(fit.x)[:2].sum() - d**2
        return n * (seen - d) ** 2 - stats.chi2.ppf(0.95, 1) * variance

    ends = [(-0.999, seen - 1e-6), (seen + 1e-6, 0.999)]
    return tuple(optimize.brentq(excess, *between) for between in ends)
