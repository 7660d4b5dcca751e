"""The rows of the glossary that a panel can need. It carries them, since it works offline."""

import re

from markupsafe import Markup, escape

MEANINGS = {
    "Ruler": "Your instructions to the labeller on how to judge. Models do not see it",
    "Guided round": "A round in which the model scores many cases first, and its hidden scores "
    "pick which ones you label",
    "Seal": "The record of a label, made before the model is asked. Changing the label afterwards "
    "*breaks* it",
    "Ledger": "A round's file of draws, seals and answers. Each line carries a hash of the one "
    "before, so an edit shows. The last hash is the ledger's *head*",
    "Exposed": "A case whose labeller could have seen a model's answer to it. It is lost",
    "Lost": "A drawn case whose label is not known or cannot be trusted: skipped, blank, disputed, "
    "exposed or not answered yet. A certificate counts it as wrong",
    "Gate": 'A plain rule that decides some cases without a model, such as "has no date". '
    "It needs a certificate of its own",
    "Cutoff": "A value of the signal past which the model acts without a person. A yes-or-no "
    "question has one for yes and one for no",
    "Signal": "The number that says how sure the model is, usually its probability",
    "Lower bound": "An accuracy that the labels show the model to have at least, allowing for luck",
    "Certificate": "The promise that a cutoff or a gate reaches the target, on traffic like the "
    "cases that were drawn. At most 5% of studies give a false one",
    "Calibration": "Whether stated odds come true: of the things that a model calls 90% likely, "
    "nine in ten should happen",
    "Expected calibration error": "Sort the cases into *bins* by stated probability. This is the "
    "mean gap between what was stated and what happened. Tables call it `ece`",
    "Null band": "The error that a model with honest odds would stay under in 95% of samples of "
    "this size. An error inside it shows nothing",
    "Tolerance": "The calibration error that you are willing to bear",
    "Bias": "How much higher the stated probabilities are, on average, than what happened",
    "AUC": "The chance that a yes case gets a higher probability than a no case, or with several "
    "answers, a right one than a wrong one. 0.5 is guessing, and a model near it does not "
    "*discriminate*",
    "Agreement": "How often the model's likeliest answer is the label",
    "Base rate": "The share of cases whose label is yes. With several options, the share of the "
    "commonest label",
    "Brier score": "The mean squared gap between the probability and the outcome. Lower is better",
    "Log loss": "The mean surprise at what happened. Lower is better, and a sure mistake costs far "
    "more than in the Brier score",
    "Ranked probability score": "The Brier score for ordered answers, in which a near miss costs "
    "less than a far one",
    "Recalibration": "A curve fitted to your labels that mends a model's odds and keeps their "
    "order. *Isotonic* may be any rising curve, *temperature* makes all odds surer or less sure, "
    "and *Platt* also shifts them",
    "Confidence": "For a question with several answers, a signal from 0 to 1. For a choice, how "
    "far the likeliest stands above an even spread; for a score, how little probability lies far "
    "from it; for a number, its probability",
    "Stated confidence": "The confidence that the vendor sends with an answer, taken as it comes",
    "Margin": "With several answers, the likeliest one's probability less the next one's, from 0 "
    "to 1. For a yes-or-no question, the probability of the likelier answer, from 0.5 to 1",
    "Within one": "For a number question, the probability that the answer is off by at most one",
    "AURC": "The area under the curve of errors against the share reviewed. Lower is better",
    "Inversion": "A place where the surer cases are wrong more often than the less sure ones",
    "Kappa": "How much two labellers, or a judge and the labels, agree beyond what chance gives. "
    "1 is full agreement",
    "Caught": "Of the cases with one label, the share to which a judge gave that answer",
}


class Glossary:
    """Called with a word, it gives a link to it. It then lists the words that one page used."""

    def __init__(self) -> None:
        self._used: set[str] = set()

    def __call__(self, word: str, text: str | None = None) -> Markup:
        self._used.add(word)
        return Markup('<a class="term" href="#{}" title="{}">{}</a>').format(
            _anchor(word), re.sub("[*`]", "", MEANINGS[word]), text or word
        )

    def define(self, word: str) -> Markup:
        """The link, with the meaning spelt out after it."""
        meaning = MEANINGS[word]
        return Markup("{}: {}.").format(self(word), _marked(meaning[0].lower() + meaning[1:]))

    def entries(self) -> list[tuple[str, str, Markup]]:
        """The anchor, the word and the meaning of each."""
        return [(_anchor(word), word, _marked(MEANINGS[word])) for word in sorted(self._used)]


def _anchor(word: str) -> str:
    return "word-" + word.lower().replace(" ", "-")


def _marked(meaning: str) -> Markup:
    stressed = re.sub(r"\*(.+?)\*", r"<i>\1</i>", str(escape(meaning)))
    return Markup(re.sub("`(.+?)`", r"<code>\1</code>", stressed))
