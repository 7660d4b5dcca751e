"""A stage is written for one question, and run for each that the round asks."""

from collections.abc import Callable
from functools import wraps

from nullband.core.summary import Summary
from nullband.study.study import Study

Stage = Callable[[Study, str], Summary]


def for_each_question(stage: Stage) -> Stage:
    """Counts are added up. A message that not every question gave names those that did."""

    @wraps(stage)
    def run(study: Study, name: str) -> Summary:
        each = {view.question: stage(view, name) for view in study.by_question(name)}
        total = Summary()
        for question, own in each.items():
            total.counts |= {key: total.counts.get(key, 0) + n for key, n in own.counts.items()}
            for note in own.notes:
                common = all(note in other.notes for other in each.values())
                total.notes.append(note if common else f"{note} (Question: {question}.)")
            for about, message, status in own.problems:
                common = all((about, message, status) in other.problems for other in each.values())
                told = message if common else f"{message} (Question: {question}.)"
                total.problems.append((about, told, status))
        total.notes = list(dict.fromkeys(total.notes))
        return total

    return run
