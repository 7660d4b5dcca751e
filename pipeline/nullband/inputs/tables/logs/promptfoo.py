"""promptfoo's results as JSON, from `eval -o` or `export eval`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from nullband.core.hashing import digest
from nullband.inputs.tables.cells import as_cell
from nullband.inputs.tables.logs.runs import JUDGE, LoggedRun, Scored, log_table
from nullband.inputs.tables.table import Table

NAME = "promptfoo"
_PERSON = "human"
_ASKS_A_MODEL = {
    *("llm-rubric", "agent-rubric", "search-rubric", "g-eval", "factuality", "pi"),
    *("model-graded-closedqa", "model-graded-factuality", "answer-relevance"),
    *("context-faithfulness", "context-recall", "context-relevance", "conversation-relevance"),
}

Result = dict[str, Any]


def fits(whole: dict[str, Any]) -> bool:
    summary = whole.get("results")
    return isinstance(summary, dict) and {"version", "results", "stats"} <= summary.keys()


def table(whole: dict[str, Any], name: str) -> Table:
    """A case is one test with one prompt and provider. Repeats have no mark but their test."""
    results = sorted(whole["results"]["results"], key=lambda r: (r["testIdx"], r["promptIdx"]))
    ids = _ids({_test_key(result): result["testCase"] for result in results})
    checks = [check for result in results for check in _checks(result)]
    kinds = {_kind(check) for check in checks} - {_PERSON}
    judges = kinds & _ASKS_A_MODEL or kinds
    several_checks = len({_title(check) for check in checks if _kind(check) != _PERSON}) > 1
    several_prompts = len({result["promptIdx"] for result in results}) > 1
    runs = []
    for result in results:
        case, test = ids[_test_key(result)], result["testCase"]
        fields = _public(test.get("vars")) | _public(test.get("metadata"))
        fields.setdefault("description", test.get("description"))
        if several_prompts:  # The answers to one test are related.
            provider = result["provider"].get("label") or result["provider"]["id"]
            fields |= {"cluster": case, "provider": provider, "prompt": result["prompt"]["label"]}
            case = f"{case}/{result['promptIdx'] + 1}"
        scores = {JUDGE: _judged(_checks(result), judges)}
        if several_checks:
            scores |= _each_check(_checks(result))
        output = as_cell((result.get("response") or {}).get("output"))
        runs.append(LoggedRun(case, as_cell(result["prompt"]["raw"]), output, scores, fields))
    return log_table(name, NAME, runs)


def _public(values: dict[str, Any] | None) -> dict[str, Any]:
    return {key: value for key, value in (values or {}).items() if not key.startswith("_")}


def _test_key(result: Result) -> str:
    test = result["testCase"]
    own = (test.get(key) for key in ("description", "assert", "providerOutput"))
    return digest(_public(test.get("vars")), (test.get("metadata") or {}).get("id"), *own)


def _ids(tests: dict[str, Result]) -> dict[str, str]:
    """Each test's own id, if all have one, or else its number from 1."""
    for place in ("vars", "metadata"):
        ids = [as_cell((test.get(place) or {}).get("id")).strip() for test in tests.values()]
        if len(set(ids) - {""}) == len(tests):
            return dict(zip(tests, ids, strict=True))
    return {key: str(number) for number, key in enumerate(tests, 1)}


def _checks(result: Result) -> list[Result]:
    """Never `success`, which a person's rating overwrites. A set's members are listed beside it."""
    listed = (result.get("gradingResult") or {}).get("componentResults") or []
    return [check for check in listed if check.get("assertion") and _kind(check) != "assert-set"]


def _kind(check: Result) -> str:
    return str(check["assertion"]["type"]).removeprefix("not-")


def _title(check: Result) -> str:
    return str(check["assertion"].get("metric") or check["assertion"]["type"])


def _judged(checks: Sequence[Result], judges: set[str]) -> Scored:
    rating = _together([check for check in checks if _kind(check) == _PERSON])
    return replace(_together([c for c in checks if _kind(c) in judges]), edit=rating.verdict)


def _each_check(checks: Iterable[Result]) -> dict[str, Scored]:
    by_title = defaultdict(list)
    for check in checks:
        if _kind(check) != _PERSON and _title(check) != JUDGE:
            by_title[_title(check)].append(check)
    return {title: Scored(_together(own).verdict) for title, own in by_title.items()}


def _together(checks: Sequence[Result]) -> Scored:
    """A pass if all pass. promptfoo fails a case whose judge broke down, but that is no verdict."""
    if not checks or any((check.get("metadata") or {}).get("graderError") for check in checks):
        return Scored()
    verdict = "pass" if all(check["pass"] for check in checks) else "fail"
    return Scored(verdict, "\n\n".join(as_cell(check.get("reason")) for check in checks).strip())
