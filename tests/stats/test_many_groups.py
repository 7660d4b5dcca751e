import numpy as np
import pytest

from nullband import assess


@pytest.mark.slow
def test_among_many_groups_only_an_error_above_its_band_is_resampled():
    rng = np.random.default_rng(0)
    p, team = rng.beta(2, 2, 9000), np.arange(9000) % 30
    y = rng.random(9000) < np.where(team == 0, p**3, p)
    rows = assess(p, y, groups=team).tables["subgroups"]
    assert [(r["value"], r["verdict"]) for r in rows if r["ece_low"] is not None] == [
        ("0", "miscalibrated")
    ]
