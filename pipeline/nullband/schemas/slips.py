"""The tables of what repeated labels show about the labellers."""

from typing import Annotated

from nullband.schemas import shared
from nullband.schemas.shared import OfRound


class SlipRow(OfRound):
    model: Annotated[str | None, "The model whose appeals picked the repeats; null in a pilot."]
    repeats: Annotated[int, "Cases with a second look that counts."]
    differing: Annotated[int, "Those whose second look differs from the first."]
    slip_rate: Annotated[
        float, "Half the chance that two looks differ, allowing for how repeats were picked."
    ]
    slip_rate_low: Annotated[float, "Lower 95% limit of slip_rate."]
    slip_rate_high: Annotated[float, "Upper 95% limit of slip_rate."]
    appeals: Annotated[int | None, "Repeats whose first look differed from the model."]
    appeals_won: Annotated[int | None, "Those whose second look agreed with it."]
    decoys: Annotated[int | None, "Repeats whose first look agreed with the model."]
    decoys_turned: Annotated[int | None, "Those whose second look differed from it."]


class SplitCaseRow(OfRound):
    case_id: shared.CaseId
    first_label: Annotated[str, "The first look."]
    second_label: Annotated[str, "The second look."]
    third_label: Annotated[str | None, "The third look, if there is one that counts."]
    people: Annotated[int, "How many named people gave those looks."]
    unsettled: Annotated[
        bool, "Whether the later looks differ from each other too. Those cases come first."
    ]
