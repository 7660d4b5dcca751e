"""A stand-in for the model under test. It counts telling words."""

import math

WEIGHTS = {
    2.5: ["is down", "error", "blocked", "not load", "crashed"],
    4.0: ["can work", "cannot pay", "losing"],
    -2.5: ["theme", "typo", "fine", "logo", "slow"],
    -4.0: ["No rush", "next month", "idea"],
}


def answer(payload: dict[str, str]) -> float:
    """The probability that the ticket is urgent."""
    text = payload["excerpt"]
    score = sum(weight for weight, words in WEIGHTS.items() for word in words if word in text)
    return min(0.99, max(0.01, round(1 / (1 + math.exp(-score)), 2)))


def revised(payload: dict[str, str]) -> float:
    """A second version, which is less sure of itself. The guide to switching models tests it."""
    return round(0.05 + 0.9 * answer(payload), 3)
