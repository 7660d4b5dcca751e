"""A local model with and without embeddings: `python -m benchmarks.embeddings CASES.csv`.

The table has the columns `text` and `label` (1 or 0), and a vendor's `probability`. Running this
downloads the default encoder.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from benchmarks.measuring import table
from nullband.models.classifier import Classifier
from nullband.models.encoder import Encoder, open_encoder
from nullband.study.models import DEFAULT_ENCODER

SIZES, SPLITS = (200, 600, 1200), 5


def mean_auc(cases: pl.DataFrame, size: int, encoder: Encoder | None) -> float:
    """Trained on `size` cases of one random half, and scored on the other half."""
    found = []
    for seed in range(SPLITS):
        order, half = np.random.default_rng(seed).permutation(cases.height), cases.height // 2
        train, test = cases[order[:half][:size]], cases[order[half:]]
        model = Classifier.train(train[["text"]].to_dicts(), train["label"].to_list(), 2, encoder)
        found.append(roc_auc_score(test["label"], model.predict(test[["text"]].to_dicts())[:, 1]))
    return float(np.mean(found))


if __name__ == "__main__":
    cases = pl.read_csv(sys.argv[1])
    encoders = {"words": None, "embeddings": open_encoder(DEFAULT_ENCODER, Path(), download=True)}
    rows = [
        [name, *(f"{mean_auc(cases, size, encoder):.3f}" for size in SIZES)]
        for name, encoder in encoders.items()
    ]
    table(["AUC, by labels", *(f"{size:,}" for size in SIZES)], rows)
    print(f"\nThe vendor: {roc_auc_score(cases['label'], cases['probability']):.3f}")
