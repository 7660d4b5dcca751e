"""The one answer in what a chat model wrote."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from nullband.core.judges import JudgeScale, StatedAnswer, pooled_scores, usual_order
from nullband.core.question import InvalidAnswer, Question, probability
from nullband.core.values import fold, parse_number
from nullband.models.adapters.adapter import Parsed
from nullband.models.adapters.reply_parts import (
    ANSWER_NAMES,
    CONFIDENCE,
    FINAL,
    PROBABILITY,
    REASONING_NAMES,
    Parts,
    parts_of,
    without_wrapping,
)

_LAST_CLAUSE = re.compile(r"(.*(?:[:=\n]|[.!?]\s|\bis\s))(.+)", re.S)
_OTHER_SENSE = re.compile(r"\d|\b(no|not|false|\w+n['’]t)\b|confiden|certain|unlikel", re.I)
"""Before a value, these can make it another answer's, or one of two."""
_REMARK = re.compile(r"[.,;!]\**\s|\s[-–—](?!\s?\d)|\s[|(]|\sbecause\b|\n")
"""What parts a value from the words after it."""
_LIST_NUMBER = re.compile(r"^ *\d+[.)] ", re.M)
_OUT_OF = re.compile(r"(\d+(?:\.\d+)?) ?(?:/|out of) ?([1-9]\d*)")
_PLAIN_VERDICTS = {"yes", "no", "pass", "fail", "passed", "failed", "true", "false"}
_LEAST_CONFIDENCE = 1e-6  # It keeps the stated answer on top.
_HIGHEST_RATING = 10
_SHAPE_LENGTH = 40
_UNKNOWN_CONFIDENCE = (
    "the confidence is neither a probability nor a known word; list its values in confidence_order"
)
_GRADED = "the probability is not between 0 and 1; if it is a grade, set grades, such as [1, 5]"


@dataclass(frozen=True)
class AnswerReader:
    question: Question
    scale: JudgeScale

    def read(self, text: str, *, whole: bool) -> Parsed:
        """Unless `whole`, the reply was cut off at the output limit.

        >>> reader = AnswerReader(Question("Right?"), JudgeScale())
        >>> found = reader.read("Verdict: FAIL. Confidence: low", whole=True)
        >>> round(found.p, 2), found.ranked
        (0.33, True)
        """
        said = without_wrapping(text)
        found = self._value(said) if whole or said == text.strip() else None
        if found is None and whole and "<think>" not in said:
            found = self._in_parts(parts_of(said), said)
        if found is None:
            problem = f'the reply does not hold exactly one answer; its shape is "{_shape(said)}"'
            if not whole:
                problem += ", and it was cut off at the output limit"
            raise InvalidAnswer(problem)
        if not isinstance(found.p, list) and not 0 <= found.p <= 1:
            raise InvalidAnswer(_GRADED)
        return found

    def _in_parts(self, parts: Parts, said: str) -> Parsed | None:
        if not (found := self._answer(parts)):
            return None
        confidences = {_bare(_REMARK.split(text)[0]) for text in parts.under(CONFIDENCE)}
        if len(confidences) > 1:
            return None
        is_verdict = found.ranked or (found.p in (0, 1) and not parts.under(PROBABILITY))
        if confidences and is_verdict and found.stated:
            found = self._with_confidence(found.stated, confidences.pop())
        reasoning = said if parts.prose else "\n".join(parts.under(*REASONING_NAMES))
        # JSON can spell half a character, which no file can hold.
        return replace(found, reasoning=reasoning.encode(errors="replace").decode() or None)

    def _answer(self, parts: Parts) -> Parsed | None:
        tiers = [parts.under(*names) for names in ((FINAL,), *ANSWER_NAMES)]
        chances = parts.under(PROBABILITY) if self.question.type == "truth" else []
        if not any(map(self._leading_value, (text for tier in [*tiers, chances] for text in tier))):
            if parts.prose:
                return self._in_prose(parts.prose)
            return None if any(tiers) else self._only_member(parts)
        verdict = _the_one(map(self._leading_value, next(filter(None, tiers), chances)))
        if not (verdict and chances):
            return verdict
        # Beside "no", a probability of 0.9 may be that of either answer.
        chance = _the_one(map(self._leading_value, chances))
        return chance if chance and _label(chance) == _label(verdict) else None

    def _only_member(self, parts: Parts) -> Parsed | None:
        """In an object whose names are the user's own, such as {"grounded": true}."""
        values = [
            (name, found)
            for name, text in parts.named
            if name not in (CONFIDENCE, *REASONING_NAMES) and (found := self._value(text))
        ]
        match values:
            case [(name, found)] if not _OTHER_SENSE.search(name):
                return None if self.question.label(name) == "false" else found
        return None

    def _in_prose(self, prose: str) -> Parsed | None:
        """An answer that opens or ends it. "Yes. The risk is 0" gives two, and so gives none."""
        closing = self._closing(prose)
        if not (found := closing or self._opening(prose)):
            return None
        words = [word.strip(",:") for word in prose.split()]
        rivals = [self._first_word(words[0]) if closing else self._plain_value(words[-1])]
        rivals.append(self._opening(prose))
        rivals += map(self._plain_value, _REMARK.split(_LIST_NUMBER.sub("", prose)))
        return None if any(_differ(found, rival) for rival in rivals if rival) else found

    def _opening(self, prose: str) -> Parsed | None:
        line, start = prose.partition("\n")[0], _REMARK.split(prose, maxsplit=1)[0]
        return self._value(line) or self._first_word(start)

    def _first_word(self, word: str) -> Parsed | None:
        """Never a number, since "1." also opens a list."""
        return None if parse_number(_bare(word)) else self._plain_value(word)

    def _closing(self, prose: str) -> Parsed | None:
        before, _, last_line = prose.rpartition("\n")
        if not before.rstrip().endswith(":") and (alone := self._value(last_line)):
            return alone
        clauses = _LAST_CLAUSE.fullmatch(prose)
        if clauses and not _OTHER_SENSE.search(clauses[1]):
            return self._value(clauses[2])
        return None

    def _plain_value(self, text: str) -> Parsed | None:
        """Within a sentence, words such as "right" are seldom a verdict."""
        word = fold(_bare(text))
        if self.question.type == "truth" and word.isalpha() and word not in _PLAIN_VERDICTS:
            return None
        return self._value(text)

    def _leading_value(self, text: str) -> Parsed | None:
        return self._value(text) or self._value(_REMARK.split(text, maxsplit=1)[0])

    def _value(self, text: str) -> Parsed | None:
        question, bare = self.question, _bare(text)
        out_of = _OUT_OF.fullmatch(bare)
        if question.type != "truth":
            if out_of and question.label(out_of[2]) == question.labels[-1]:
                bare = out_of[1]
            label = question.label(text.strip()) or question.label(bare)
            return self._verdict(StatedAnswer(label)) if label else None
        if self.scale.grades:
            return self._grade(out_of[1] if out_of else bare)
        if out_of:
            # On no declared scale, 10/10 must not pass for a plain "yes", nor "yes" for it.
            rated = self._chance(float(out_of[1]) / int(out_of[2]), ranked=True)
            return replace(rated, sure_in="numbers")
        if number := parse_number(bare):
            return self._chance(number[0] / 100 if number[1] else number[0], ranked=False)
        label = question.label(bare)
        return self._verdict(StatedAnswer(label)) if label else None

    def _grade(self, text: str) -> Parsed | None:
        try:
            height = self.scale.scores(self.question, [text])
        except InvalidAnswer:
            return None
        return self._chance(height, ranked=True) if isinstance(height, float) else None

    def _chance(self, p: float, *, ranked: bool) -> Parsed:
        """Alone, its stated answer pools to `p` again. A `p` out of range is refused later."""
        stated = StatedAnswer(self.question.top(p)[0], abs(2 * p - 1))
        return Parsed(p, ranked=ranked, stated=stated)

    def _verdict(self, stated: StatedAnswer) -> Parsed:
        return Parsed(pooled_scores(self.question, [stated]), ranked=True, stated=stated)

    def _with_confidence(self, stated: StatedAnswer, text: str) -> Parsed:
        """A word only ranks the answer. A number is the probability that a verdict is right."""
        number = None if self.scale.confidence_order else parse_number(text)
        if number is None:
            sure = self._worth(text)
            found = self._verdict(replace(stated, confidence=stated.confidence * sure))
            in_words = self.scale.confidence_order or not _OUT_OF.fullmatch(text)
            return replace(found, sure_in="words" if in_words else "numbers")
        share, percent = number
        if 1 < share <= _HIGHEST_RATING and not percent:
            raise InvalidAnswer(_UNKNOWN_CONFIDENCE)
        share = probability(share / 100 if percent or share > 1 else share)
        even = 1 / len(self.question.labels)
        sure = max((share - even) / (1 - even), _LEAST_CONFIDENCE)
        found = self._verdict(replace(stated, confidence=stated.confidence * sure))
        ranked = bool(self.scale.grades) or stated.confidence < 1
        return replace(found, ranked=ranked, sure_in="numbers" if ranked else None)

    def _worth(self, word: str) -> float:
        order = self.scale.confidence_order or usual_order([word])
        if out_of := _OUT_OF.fullmatch(word):
            if not order:
                return probability(float(out_of[1]) / int(out_of[2]))
            word = out_of[1]
        if not order:
            raise InvalidAnswer(_UNKNOWN_CONFIDENCE)
        return JudgeScale(order).confidence(word) or _LEAST_CONFIDENCE


def _the_one(values: Iterable[Parsed | None]) -> Parsed | None:
    first, *others = values
    return first if all(other == first for other in others) else None


def _differ(one: Parsed, other: Parsed) -> bool:
    """A verdict fits any probability on its side."""
    return _label(one) != _label(other) or (one.ranked == other.ranked and one.p != other.p)


def _label(found: Parsed) -> str | None:
    return found.stated.label if found.stated else None


def _bare(text: str) -> str:
    return text.strip().rstrip(".!").strip("*`\"'[]() ").removesuffix(".")


def _shape(text: str) -> str:
    """Without its words and figures, which can echo a document.

    >>> _shape("Probably 0.85, or  so")
    'a 9.9, a a'
    """
    masked = re.sub(r"\d+", "9", re.sub(r"[^\d\s!-/:-@\[-`{-~]+", "a", text))
    return " ".join(masked.split())[:_SHAPE_LENGTH]
