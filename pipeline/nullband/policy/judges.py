"""A certified judge's own words as scores, and which of its answers the certificate counted."""

from collections.abc import Iterable, Sequence
from typing import Literal

from nullband.core.judges import JudgeScale
from nullband.core.question import InvalidAnswer, Probabilities, Question, plain_numbers
from nullband.core.returned import is_certain, read_votes, states_probabilities
from nullband.schemas.policy import JudgeContent, scale_of, width_of

NOT_A_PROBABILITY = "the answer is a verdict, and the policy was certified on probabilities"
_NOT_A_VERDICT = "the answer is a probability, and the policy was certified on verdicts"


def judge_content(
    forms: Iterable[tuple[int, str | None]],
    scale: JudgeScale,
    answers: Sequence[str] = (),
    confidences: Sequence[str] = (),
    numbers: Literal["none", "certain", "any"] = "none",
    words: tuple[str, str] = ("no", "yes"),
) -> JudgeContent:
    """`forms` has each answer's number of votes, and how it gave its confidence."""
    seen = sorted({form for form in forms if form[0]}, key=lambda form: (form[0], form[1] or ""))
    return {
        "forms": [{"votes": votes, "sure_in": sure_in} for votes, sure_in in seen],
        "numbers": numbers,
        "answers": list(answers),
        "confidences": list(confidences),
        "confidence_order": list(scale.confidence_order),
        "grades": list(scale.grades),
        "percent": scale.percent,
        "no_word": words[0],
        "yes_word": words[1],
    }


class CertifiedJudge:
    """`width` is how many votes a case has, blank ones included."""

    def __init__(self, content: JudgeContent, question: Question) -> None:
        self.content, self.question = content, question
        self.scale = scale_of(content)
        self.forms = {(form["votes"], form["sure_in"]) for form in content["forms"]}
        self.width = width_of(content)

    @property
    def sure_in(self) -> str | None:
        """How it gives its confidence. Of a function's forms, this is one that has a confidence."""
        return max((own for _, own in self.forms), key=lambda own: own or "", default=None)

    def columns(self) -> tuple[list[str], list[str]]:
        """Those of its verdicts and of its confidence: as measured, or else the usual names."""
        endings = [f"_{k + 1}" for k in range(self.width)] if self.width > 1 else [""]
        answers = self.content["answers"] or [f"answer{end}" for end in endings]
        confidences = self.content["confidences"] or [f"confidence{end}" for end in endings]
        return answers, confidences if self.sure_in else []

    def scores(self, answer: object, confidence: object = None) -> Probabilities:
        """One case's, from what the judge said. An InvalidAnswer if no cutoff may take it."""
        answer = plain_numbers(answer)
        if confidence is None and states_probabilities(self.question, self.scale, answer):
            p = self.question.probabilities(answer)
            self.require_number(p)
            return p
        size = len(answer) if isinstance(answer, list | tuple) else 1
        if self.content["answers"] and size != self.width:
            raise InvalidAnswer(f"the policy was certified on {self.width} votes")
        read = read_votes(self.question, self.scale, answer, confidence)
        self.require_form(read.votes, read.sure_in)
        return read.p

    def require_number(self, p: Probabilities) -> None:
        """A probability of 0 or 1 is a plain verdict."""
        is_verdict = is_certain(p) and (1, None) in self.forms and not self.scale.grades
        if not is_verdict and self.content["numbers"] != "any":
            raise InvalidAnswer(_NOT_A_VERDICT)

    def require_form(self, votes: int | None, sure_in: str | None) -> None:
        """One vote alone, or a verdict without its confidence, would score as high as any."""
        if (form := (votes or 1, sure_in)) not in self.forms:
            sure = f"a confidence in {sure_in}" if sure_in else "no confidence"
            given = "one vote" if form[0] == 1 else f"{form[0]} votes"
            raise InvalidAnswer(
                f"the answer has {given} and {sure}, unlike any that the policy was certified on"
            )


def is_tie(p: Probabilities) -> bool:
    """
    >>> is_tie(0.5), is_tie([0.4, 0.2, 0.4]), is_tie([0.5, 0.25, 0.25])
    (True, True, False)
    """
    return p.count(max(p)) > 1 if isinstance(p, list) else p == 0.5
