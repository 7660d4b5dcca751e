"""The table of what a model's further samples buy."""

from typing import Annotated

from nullband.schemas.shared import OfMeasurement


class SampleRow(OfMeasurement):
    samples: Annotated[int, "How many of each case's samples are pooled, from the first on."]
    n: Annotated[int, "Measured cases."]
    differing: Annotated[int, "Cases in which those samples are not all the same."]
    right_auc: Annotated[
        float | None, "How often a right answer is surer than a wrong one; null without both."
    ]
    right_auc_low: Annotated[float | None, "Lower 95% limit of right_auc."]
    right_auc_high: Annotated[float | None, "Upper 95% limit of right_auc."]
    agreement: Annotated[float, "Share of cases in which the pooled answer is the label."]
    agreement_low: Annotated[float | None, "Lower 95% limit of agreement."]
    agreement_high: Annotated[float | None, "Upper 95% limit of agreement."]
    forecast_share: Annotated[
        float | None, "Pilots: the share that a random round might certify. It is no certificate."
    ]
    forecast_labels: Annotated[int | None, "The labels that such a round would take."]
    cost_per_1000_usd: Annotated[float | None, "What 1,000 cases cost with that many, if known."]
