"""What a user calls to get a policy, with the defaults. Each gives the policy's file, if any.

A round's stages run in this process, without Dagster, as far as a policy needs them. The
simulations of the null band are made smaller, and no certificate rests on those.
"""

import shutil
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from typer.testing import CliRunner

from benchmarks.untidy import features as f
from benchmarks.untidy.worlds import LOOKS, World
from nullband import NullbandError, assess
from nullband.certification.content import save_policy
from nullband.core.errors import CONDITION_FAILED
from nullband.results.pairs import policy_of
from nullband.web.labelling.round_queue import RoundQueue
from nullband.web.labelling.session import Move, Session
from nullband.web.workbench import WorkbenchPage
from nullband_cli.main import app
from tests.support.studies import MEASURING, SEALING, Project

LABELS, GUIDED_LABELS, CORPUS = 600, 300, 1500
FEW_SIMULATIONS = {"worlds": 200, "resamples": 100}
ASKING = MEASURING[:1]
_OF_THE_MODEL = ("probability", "p_", "verdict", "grade", "confidence")
Rows = list[dict[str, Any]]
Entry = Callable[[World, Project, Generator], Path | None]


def command(*arguments: object) -> bool:
    """Whether it succeeded. Any failure but a refusal to certify is raised."""
    result = CliRunner().invoke(app, list(map(str, arguments)))
    error = result.exception
    if error and not (isinstance(error, NullbandError) and error.status == CONDITION_FAILED):
        raise RuntimeError(f"nullband {arguments[0]}: {result.output}") from error
    return not error


def table(world: World, rng: Generator, labels: int = LABELS) -> Rows:
    """With so many labels, but for those that are lost."""
    size = int(2.5 * labels) if world.sampled_at_random else labels
    return world.rows(world.corpus(size, rng), rng)


def _only(rows: Rows, columns: list[str]) -> Rows:
    return [{name: row[name] for name in columns} for row in rows]


def _answer_columns(rows: Rows) -> list[str]:
    return [name for name in rows[0] if name.startswith(_OF_THE_MODEL)]


def _judge_options(rows: Rows) -> dict[str, list[str]]:
    """A user names the judge's columns, and no scale."""
    columns = {"answer": ("verdict", "grade"), "confidence": ("confidence",)}
    found = {
        key: [name for name in rows[0] if name.startswith(own)] for key, own in columns.items()
    }
    return {key: names for key, names in found.items() if names}


def _design_columns(settings: dict[str, Any]) -> list[str]:
    return [settings[key] for key in ("cluster", "weight") if key in settings]


def _pairs(world: World, rng: Generator) -> Rows:
    """A table cannot say that a call failed for good, so the user leaves those rows out."""
    return [row for row in table(world, rng) if row["failure"] != "refusal"]


def _pair_options(world: World) -> dict[str, Any]:
    """Pairs have no text, so the user names a family as a cluster."""
    options = world.declared("corpus") | world.declared("analysis")
    if f.FAMILIES in world.features:
        options["cluster"] = "family"
    return options


def _pairs_file(world: World, project: Project, rng: Generator) -> tuple[Path, dict[str, Any]]:
    rows, options = _pairs(world, rng), _pair_options(world)
    if world.sampled_at_random:
        options["sampled-at-random"] = True
    if targets := options.pop("targets", None):
        options["targets"] = [f"{option}={share}" for option, share in targets.items()]
    options |= _judge_options(rows)
    columns = [*_answer_columns(rows), "label", *_design_columns(options)]
    return project.save("pairs.csv", _only(rows, columns)), options


def _stated_arrays(world: World, rows: Rows) -> dict[str, Any]:
    """The model's answers, as `assess` takes them."""

    def array(columns: list[str], blank: object) -> np.ndarray:
        return np.array([[blank if row[c] == "" else row[c] for c in columns] for row in rows])

    if world.says:
        named = {"answer": "answers", "confidence": "confidence"}
        return {named[key]: array(own, None).squeeze() for key, own in _judge_options(rows).items()}
    classes = None if world.options == f.TRUTH else world.options
    return {"probabilities": array(_answer_columns(rows), np.nan), "classes": classes}


def by_assess(world: World, project: Project, rng: Generator) -> Path | None:
    rows, options = _pairs(world, rng), _pair_options(world)
    if world.sampled_at_random:
        rows = [row for row in rows if row["label"]]
    for key in {"cluster", "weight"} & options.keys():
        column = options.pop(key)
        options[f"{key}s"] = [row[column] for row in rows]
    options |= _stated_arrays(world, rows)
    result = assess(outcomes=[row["label"] or None for row in rows], **FEW_SIMULATIONS, **options)
    if result.clearance != "certified":
        return None
    save_policy(policy_of(result), project.root / "policy.json")
    return project.root / "policy.json"


def by_check(world: World, project: Project, rng: Generator) -> Path | None:
    (file, options), out, flags = _pairs_file(world, project, rng), project.root / "policy.json", []
    for key, value in options.items():
        values = value if isinstance(value, list) else [value]
        flags += [f"--{key}" if own is True else f"--{key}={own}" for own in values]
    return out if command("check", file, "--policy", out, *flags) else None


def by_workbench(world: World, project: Project, rng: Generator) -> Path | None:
    file, options = _pairs_file(world, project, rng)
    form = {k: "\n".join(v) if isinstance(v, list) else str(v) for k, v in options.items()}
    text = WorkbenchPage().measure(file.read_bytes(), form)["policy"]
    return project.write("policy.json", text) if text else None


def by_init(world: World, project: Project, rng: Generator) -> Path | None:
    """`init --from` reads the table, and the user adds only what it cannot know."""
    project.rows = table(world, rng)
    corpus = world.declared("corpus")
    columns = ["id", "text", "label", *_answer_columns(project.rows), *_design_columns(corpus)]
    file = project.save("cases.csv", _only(project.rows, columns))
    named = [f"--{key}={name}" for key, own in _judge_options(project.rows).items() for name in own]
    command("init", project.root, "--from", file, *named)
    project.settings = settings = tomllib.loads((project.root / "study.toml").read_text())
    settings["corpus"] |= {key: value for key, value in corpus.items() if key != "cluster"}
    if world.sampled_at_random:
        settings["rounds"]["main"]["sampled_at_random"] = True
    analysis = settings.get("analysis", {}) | world.declared("analysis") | FEW_SIMULATIONS
    project.set(analysis=analysis, gates=world.gates)
    run(project, "main")
    return written(project, "main")


def study(world: World, project: Project, rows: Rows, models: list[str], **rounds: Any) -> None:
    """The models are functions, so that their calls can fail."""
    shutil.copy(Path(__file__).with_name("model.py"), project.root)
    question: dict[str, Any] = {"text": "Is it so?"}
    if world.options == f.GRADES:
        question |= {"type": "score", "levels": list(world.options)}
    elif world.options != f.TRUTH:
        question |= {"type": "choice", "options": list(world.options)}
    answers = _answer_columns(rows)
    cheap = [name for name in rows[0] if name.startswith("cheap_") and "cheap" in models]
    functions = {name: {"kind": "python", "function": f"model.py:{name}"} for name in models}
    if "grade" in answers:
        functions["answer"] |= {"grades": [1, 5]}
    supplied = {"labels": "cases.csv"}
    if world.sampled_at_random:
        supplied |= {"sampled_at_random": True}
    if world.appeals:
        supplied |= {"appeals": True, "label_column": list(LOOKS)}
    project.fill(
        rows,
        corpus={"path": "cases.csv"} | world.declared("corpus"),
        question=question,
        gates=world.gates,
        projection={"fields": ["text", "failure", *answers, *cheap]},
        analysis=world.declared("analysis") | FEW_SIMULATIONS,
        models=functions,
        rounds={name: supplied | own for name, own in rounds.items()},
    )


def skip_on_page(project: Project, name: str, *, most: int | None = None) -> int:
    """Labels what the page offers, and skips a text that lacks a label. Gives the skips."""
    labels = {row["text"]: row["label"] for row in project.rows}
    labels |= {row["text"]: "" for row in project.rows if not row["label"]}
    session, skips = Session(RoundQueue(project.round(name))), 0
    card = session.show(Move("ana"))
    while (case := card["case"]) and skips != most:
        label = labels[case["text"].splitlines()[-1]]
        move = Move("ana", handle=case["handle"], label=label, reason="Unclear.")
        card = session.label(move) if label else session.skip(move)
        skips += not label
    return skips


def run(project: Project, name: str) -> None:
    """The labels come from the table. What it lacks is left blank, or skipped on the page."""
    project.seal(name)
    if any(row.get("skipped") for row in project.rows):
        skip_on_page(project, name)
    project.run(name, ASKING)


def run_guided(project: Project, name: str) -> None:
    """A back-test stops at a case that has no label, and goes on once that is skipped."""
    project.run(name, SEALING + ASKING)
    while not all(row["label"] for row in project.rows) and skip_on_page(project, name, most=1):
        project.run(name, ASKING)


def written(project: Project, name: str, *flags: object) -> Path | None:
    out = project.root / "policy.json"
    return out if command("policy", name, "--out", out, "--study", project.root, *flags) else None


def by_random_round(world: World, project: Project, rng: Generator) -> Path | None:
    study(
        world,
        project,
        world.rows(world.corpus(CORPUS, rng), rng),
        ["answer"],
        main={"sample": LABELS},
    )
    run(project, "main")
    return written(project, "main")


def by_guided_round(world: World, project: Project, rng: Generator) -> Path | None:
    rows = world.rows(world.corpus(CORPUS, rng), rng)
    study(world, project, rows, ["answer"], main={"draw": "guided", "sample": GUIDED_LABELS})
    run_guided(project, "main")
    return written(project, "main")


def by_cascade(world: World, project: Project, rng: Generator) -> Path | None:
    models = ["cheap", "answer"]
    study(world, project, table(world, rng, 1000), models, main={"cascade": models})
    run(project, "main")
    return written(project, "main", "--cascade")


def by_confirmation(world: World, project: Project, rng: Generator) -> Path | None:
    """A lucky first round gives the cutoffs. They count only if the second confirms them."""
    lucky = world.corpus(2 * LABELS, rng)
    lucky.error[:], lucky.place = 0, 0.5 + lucky.place / 2
    lucky.skipped[:] = lucky.blank[:] = lucky.timed_out[:] = False
    earlier = world.rows(lucky, rng, "earlier")
    study(world, project, earlier, ["answer"], first={})
    project.run("first", SEALING + ASKING)
    if not (path := written(project, "first")):
        return None
    study(world, project, earlier + table(world, rng), ["answer"], first={}, main={})
    run(project, "main")
    return path if command("policy", "main", "--confirm", path, "--study", project.root) else None


ENTRIES: dict[str, Entry] = {
    "assess": by_assess,
    "check": by_check,
    "workbench": by_workbench,
    "init": by_init,
    "random": by_random_round,
    "guided": by_guided_round,
    "cascade": by_cascade,
    "confirm": by_confirmation,
}


def fits(entry: str, world: World) -> bool:
    """Whether a user could bring this world there at all."""
    if world.appeals:
        return entry in ("random", "guided")
    if entry in ("assess", "check", "workbench") and (
        world.gates or f.DUPLICATES_DROPPED in world.features
    ):
        return False
    if entry == "cascade":  # A study that asks a cascade for a recall is refused.
        return f.RECALL not in world.features
    return not (entry == "guided" and world.sampled_at_random)
