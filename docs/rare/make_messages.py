"""Write generated messages, 3% of them spam, with a filter's scores and generated labels."""

import math
from pathlib import Path
from random import Random
from string import ascii_lowercase

rng = Random(1)
messages, labels = ["id,text,score"], []
for number in range(10_000):
    spam = rng.random() < 0.03
    evidence = rng.gauss(2 if spam else -2, 1)
    score = 1 / (1 + math.exp(3.5 - 4 * evidence))
    subject = "".join(rng.choices(ascii_lowercase, k=8))
    messages.append(f"M{number},A generated message about {subject}.,{score:.6f}")
    labels.append(f"M{number},{'yes' if spam else 'no'}")
Path("messages.csv").write_text("\n".join(messages) + "\n")
for name, rows in {"all_labels.csv": labels, "labels.csv": rng.sample(labels, 3000)}.items():
    Path(name).write_text("\n".join(["id,label", *rows]) + "\n")
