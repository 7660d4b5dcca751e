"""The table of weak slices that nobody declared."""

from typing import Annotated

from nullband.schemas import shared
from nullband.schemas.shared import OfMeasurement


class SliceRow(OfMeasurement):
    slice: Annotated[str, "Its cases, in words."]
    kind: Annotated[str, "word, length or column."]
    n: Annotated[int, "The searched cases that are in it."]
    searched: Annotated[int, "The labelled cases that were searched, up to 4,000."]
    agreement: shared.Agreement
    agreement_low: shared.AgreementLow
    agreement_high: shared.AgreementHigh
    agreement_elsewhere: Annotated[float, "The agreement among the other searched cases."]
    p_value: Annotated[float, "Of the exact test on the half that did not propose it."]
    gate_lines: Annotated[str | None, "The keys of a gate that sends its cases to a person."]
