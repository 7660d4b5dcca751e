"""The table of true rates."""

from typing import Annotated

from nullband.schemas.shared import OfMeasurement


class RateRow(OfMeasurement):
    """A round that has no measurement has rows too, with no model."""

    kind: Annotated[str, "all or group."]
    name: Annotated[str | None, "The grouping."]
    value: Annotated[str | None, "The group."]
    option: Annotated[str, "The label whose share this is: true, or an option, level or number."]
    cases: Annotated[int, "The cases that the rate rests on, labelled or not."]
    labelled: Annotated[int, "Those of the random sample that have a usable label."]
    lost: Annotated[int, "Those of it that have none. The interval allows them any label."]
    rate: Annotated[float | None, "The share of all cases with that label; null if not valid."]
    rate_low: Annotated[float | None, "Lower 95% limit of rate."]
    rate_high: Annotated[float | None, "Upper 95% limit of rate."]
    raw_rate: Annotated[
        float | None, "The share of the model's answers. Hidden ones blur it by a few cases."
    ]
    labels_rate: Annotated[float | None, "The rate from the random sample's labels alone."]
    labels_rate_low: Annotated[float | None, "Lower 95% limit of labels_rate."]
    labels_rate_high: Annotated[float | None, "Upper 95% limit of labels_rate."]
    held_back_by: Annotated[
        str | None,
        "Why there is no rate: not_declared, not_random, vanished or no_labels. Or why it is that "
        "of the labels alone: no_more_answers, partly_answered, answers_changed, no_weights, "
        "unreadable or hidden.",
    ]
