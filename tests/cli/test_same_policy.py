"""`check`, the workbench, `assess` and a round certify the same for the same pairs."""

import json

import numpy as np
import pytest

from nullband import assess
from nullband.results.pairs import policy_of
from nullband.web.workbench import WorkbenchPage
from tests.support.studies import generated, read_csv

pytestmark = pytest.mark.slow

CUTS = ("accept", "reject", "recall", "options", "signal", "rare_answer")


def cuts(policy):
    """To nine decimals, since a round adds up its cases in another order."""
    text = json.dumps({key: policy[key] for key in CUTS})
    return json.loads(text, parse_float=lambda number: round(float(number), 9))


@pytest.fixture
def by_file(project, nullband, tmp_path):
    """The policies of `check`, the workbench, and the round that `init` writes."""

    def policies(path, at_random=False):
        flags, out = ["--sampled-at-random"] if at_random else [], tmp_path / "policy.json"
        nullband("check", path, "--policy", out, *flags)
        checked = json.loads(out.read_text())
        form = {"sampled-at-random": "on"} if at_random else {}
        pasted = json.loads(WorkbenchPage().measure(path.read_bytes(), form)["policy"])
        nullband("init", project.root, "--from", path, *flags)
        project.run("main")
        nullband("policy", "main", "--out", out, study=project)
        return [cuts(checked), cuts(pasted), cuts(json.loads(out.read_text()))]

    return policies


@pytest.mark.parametrize(
    ("blank", "at_random", "copies"),
    [(0, False, 0), (0.02, False, 0), (0.6, True, 0), (0, False, 300)],
)
def test_truth_pairs(project, by_file, blank, at_random, copies):
    rng, rows = np.random.default_rng(1), list(generated(1500))
    rows += [rows[n % 7] | {"id": f"copy{n}"} for n in range(copies)]
    rows = [row | {"label": None} if rng.random() < blank else row for row in rows]
    p, y, texts = ([row[key] for row in rows] for key in ("probability", "label", "text"))
    expected = cuts(policy_of(assess(p, y, texts=texts, sampled_at_random=at_random)))
    assert expected["accept"] and bool(expected["accept"]["lost"]) == (blank == 0.02)
    assert by_file(project.save("cases.csv", rows), at_random) == [expected] * 3


def test_a_classifiers_file(by_file, shared):
    rows = read_csv(path := shared / "complaints_choice/cases_diffusiongemma.csv")
    classes = sorted(name.removeprefix("p_") for name in rows[0] if name.startswith("p_"))
    shares = [[float(row[f"p_{name}"]) for name in classes] for row in rows]
    labels, texts = ([row[key] for row in rows] for key in ("label", "text"))
    expected = cuts(policy_of(assess(shares, labels, classes=classes, texts=texts)))
    assert expected["accept"]["share"] > 0.5
    assert by_file(path) == [expected] * 3
