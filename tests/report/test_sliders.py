"""Every stop of every slider, as a browser shows it, against the table `judgements`."""

from random import Random

import numpy as np
import pytest

from nullband.report.panel import panel
from nullband.results.pages import round_tables
from tests.support.browsers import every_browser
from tests.support.guided import ANALYSIS, guided, pool
from tests.support.studies import Project, generated

pytestmark = pytest.mark.slow

CHOICE = {"type": "choice", "text": "Which?", "options": ["yes", "no", "maybe"]}
WEIGHTED = {"path": "cases.csv", "weight": "weight"}
WALK = """(slider) => {
  const section = slider.closest(".operating");
  const moved = (field, value) => {
    field.value = value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const all = (selector) => [...section.querySelectorAll(selector)];
  const shown = () => ({
    ...Object.fromEntries(all("[data-show]").map((node) => [node.dataset.show, node.textContent])),
    certified: all(".certified[data-proof]").map((node) => node.dataset.proof),
  });
  const seen = [shown()];
  for (let stop = 0; stop <= slider.max; stop++) {
    moved(slider, stop);
    seen.push(shown());
  }
  return seen;
}"""


def uneven(n):
    """Scores between the whole percentages, some of them shared, and weights that follow them."""
    rng = Random(3)
    for row in generated(n):
        p = round(row["probability"] + rng.choice([0.0013, 0.0047, rng.uniform(0, 0.009)]), 6)
        yield row | {"probability": p, "weight": 3 if p < 0.2 else rng.choice([1, 1.5])}


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    names = ("guided", "weighted", "duplicated", "choice")
    each = {name: Project(tmp_path_factory.mktemp(name)) for name in names}
    analysis = ANALYSIS | {"sides": "both"}
    guided(each["guided"], pool(900), sample=200, back_test=True)
    each["weighted"].fill(uneven(400), corpus=WEIGHTED, analysis=analysis)
    rows = list(uneven(300))
    copies = [row | {"id": f"{row['id']}-{k}"} for row in rows[:40] for k in range(2)]
    each["duplicated"].fill(rows + copies, analysis=analysis)
    shares = [
        {key: row[key] for key in ("id", "text", "label", "weight")}
        | {"p_yes": row["probability"] * 0.99, "p_no": 0.99 - row["probability"] * 0.99}
        | {"p_maybe": 0.01}
        for row in uneven(400)
    ]
    each["choice"].fill(shares, corpus=WEIGHTED, question=CHOICE, analysis=ANALYSIS)
    for project in each.values():
        assert project.run().problems == []
    return {
        name: (own, panel("first", round_tables(own.study, "first"))) for name, own in each.items()
    }


class Judgements:
    def __init__(self, project):
        rows = project.table("judgements")
        self.weight = np.array([row["weight"] for row in rows])
        self.wrong = np.array([row["answer"] != row["label"] for row in rows])
        self.yes = np.array([row["label"] == "true" for row in rows])
        self.p = np.array([row["probability"] for row in rows])
        self.signals = {"margin": np.maximum(self.p, 1 - self.p)}
        if rows[0]["probabilities"]:
            *_, second, top = np.sort([row["probabilities"] for row in rows]).T
            self.signals = {
                "confidence": (3 * top - 1) / 2,
                "probability": top,
                "margin": top - second,
            }

    def share(self, cases, among=slice(None)):
        return self.weight[cases].sum() / self.weight[among].sum()

    def sides(self, seen):
        """The cases that each slider's cutoff decides, and those in which it would err."""
        upper, lower = (
            np.nan if (text := seen.get(name, "for no case")) == "for no case" else float(text)
            for name in ("upper", "lower")
        )
        if "lower" not in seen:
            return {"accept": (self.signals["confidence"] >= upper - 5e-10, self.wrong)}
        return {"accept": (self.p >= upper, ~self.yes), "reject": (self.p <= lower, self.yes)}


def is_share(text, share):
    return abs(float(text.strip("(%)")) - 100 * share) <= 0.05 + 1e-9


def check_cutoffs(seen, table):
    left = np.ones(len(table.p), dtype=bool)
    for side, (decided, wrong) in table.sides(seen).items():
        assert int(seen[f"{side}-n"]) == decided.sum(), seen
        assert is_share(seen[f"{side}-share"], table.share(decided)), seen
        if decided.any():
            errors, rate = seen[f"{side}-errors"].split()
            assert int(errors) == (decided & wrong).sum(), seen
            assert is_share(rate, table.share(decided & wrong, decided)), seen
        left &= ~decided
    assert int(seen["review-n"]) == left.sum()
    assert is_share(seen["review-share"], table.share(left))


def check_review(seen, table, signal):
    sureness = table.signals[signal].round(9)
    kept = sureness >= np.sort(sureness)[-int(seen["kept"])]
    counts = [int(seen[name]) for name in ("kept", "reviewed", "left")]
    assert counts == [kept.sum(), (~kept).sum(), (kept & table.wrong).sum()], seen
    assert is_share(seen["review-percent"], table.share(~kept)), seen
    assert is_share(seen["risk"], table.share(kept & table.wrong, kept)), seen


@every_browser
def test_every_count_at_every_stop_is_that_of_the_judgements(studies, page):
    for name, (project, html) in studies.items():
        table = Judgements(project)
        page.set_content(html)
        walks = [
            slider.evaluate(WALK) for slider in page.locator("[name=upper], [name=lower]").all()
        ]
        for walk in walks:
            assert len(walk) > 102
            for seen in walk:
                check_cutoffs(seen, table)
        opening = walks[0][0]
        certified = {
            round(row["cutoff"], 9) for row in project.table("cutoffs") if row["certified"]
        }
        assert {float(opening[slider]) for slider in opening["certified"]} == certified, name
        assert any(cutoff != round(cutoff, 2) for cutoff in certified), name
        for signal in table.signals:
            if len(table.signals) > 1:
                page.locator("[name=signal]").select_option(signal)
            walk = page.locator("[name=review]").evaluate(WALK)
            assert len(walk) > 20
            for seen in walk:
                check_review(seen, table, signal)


@every_browser
def test_a_cost_is_weighted_and_one_that_could_be_thousands_is_refused(studies, page):
    project, html = studies["weighted"]
    table = Judgements(project)
    page.set_content(html)
    page.locator("[name=review-cost]").fill("0,50")
    told = page.locator('[data-show="cost"]')
    for typed in ("1.200", "1,200", "0x10", "-1", "Infinity"):
        page.locator("[name=error-cost]").fill(typed)
        assert "plain number" in told.text_content()
    page.locator("[name=error-cost]").fill("1200")
    cutoffs = {
        name: page.locator(f'[data-show="{name}"]').text_content() for name in ("upper", "lower")
    }
    cost = 0.5 + sum(
        1200 * table.share(decided & wrong) - 0.5 * table.share(decided)
        for decided, wrong in table.sides(cutoffs).values()
    )
    assert f"costs {1000 * cost:,.0f}, and reviewing them all 500." in told.text_content()


def test_a_guided_panel_holds_no_hidden_score_but_the_cutoffs_that_were_tested(studies):
    project, html = studies["guided"]
    labelled = set(project.ids("labels"))
    hidden = [row["probability"] for row in project.rows if row["id"] not in labelled]
    assert len(hidden) > 600
    tested = {round(row["cutoff"], 9) for row in project.table("cutoffs")}
    assert {float(score) for score in hidden if score in html} <= tested
