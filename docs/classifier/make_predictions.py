"""Write a generated classifier's probabilities for 1,500 cases, beside their generated labels."""

from pathlib import Path
from random import Random

SURENESS = {"billing": 4, "delivery": 4, "refund": 2}  # It knows refunds least well.

rng = Random(1)
lines = ["id,label," + ",".join(f"p_{team}" for team in SURENESS)]
for number in range(1500):
    [likeliest] = rng.choices(list(SURENESS), [5, 3, 2])
    odds = [rng.lognormvariate(SURENESS[team] * (team == likeliest), 1) for team in SURENESS]
    [label] = rng.choices(list(SURENESS), odds)
    lines.append(f"T{number},{label}" + "".join(f",{share / sum(odds):.4f}" for share in odds))
Path("predictions.csv").write_text("\n".join(lines) + "\n")
