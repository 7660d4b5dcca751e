"""Write a generated log in Inspect's JSON form, and generated labels for a random part of it."""

import json
from pathlib import Path
from random import Random
from string import ascii_lowercase

rng = Random(1)
samples, truth = [], {}
for number in range(1, 2001):
    product = "".join(rng.choices(ascii_lowercase, k=8))
    truth[number] = correct = rng.random() < 0.7
    passes = rng.random() < (0.85 if correct else 0.06)  # A strict judge.
    score = {"value": "C" if passes else "I", "explanation": "A generated reason."}
    samples.append(
        {
            "id": number,
            "epoch": 1,
            "input": f"Generated question: how do I reset my {product}?",
            "output": {"completion": f"Generated answer about the {product}."},
            "scores": {"model_graded_qa": score},
        }
    )
log = {"version": 2, "status": "success", "eval": {"task": "generated"}, "samples": samples}
Path("run.json").write_text(json.dumps(log))
labels = [f"{n},{'pass' if truth[n] else 'fail'}\n" for n in rng.sample(list(truth), 300)]
Path("labels.csv").write_text("id,label\n" + "".join(labels))
