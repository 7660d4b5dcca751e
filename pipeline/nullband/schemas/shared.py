"""The columns that several tables have, and the keys that start a row."""

from typing import Annotated, TypedDict

PARQUET_ONLY = object()
"""Marks a column that later stages need. In SQL it would make a join with its source ambiguous."""

RoundName = Annotated[str, "The round's name."]
QuestionName = Annotated[str, "The question's name. A study's one [question] is called question."]
CaseId = Annotated[str, "The case's id in the corpus."]
ModelName = Annotated[str, "The model's name in the study."]
ServedModel = Annotated[str, "The version that answered. Each version is a measurement of its own."]
Label = Annotated[str, "The sealed label: true or false, or an option, a level or a number."]
Answer = Annotated[str, "The model's likeliest answer, spelt as a label."]
Probability = Annotated[
    float, "P(true) for a truth question; otherwise the likeliest answer's probability."
]
MeasuredCases = Annotated[int, "Measured cases."]
Verdict = Annotated[
    str,
    "no_answer_yet, does_not_discriminate, miscalibrated or within_tolerance. With "
    "no_probabilities, every figure of calibration is null.",
]
Reason = Annotated[str, "The hurdle that decided: enough_cases, discriminates or calibration."]
Direction = Annotated[
    str, "How a miscalibrated model errs: too high, too low, too sure, too cautious or uneven."
]
ToleranceMet = Annotated[
    bool, "Whether the error is shown to be under the tolerance, proven or not."
]
CasesMissing = Annotated[
    int, "About how many more cases should settle a no_answer_yet; otherwise 0."
]
Ece = Annotated[float, "Expected calibration error. Read it against band."]
Band = Annotated[float, "The calibration error that chance alone stays under in 95% of worlds."]
Floor = Annotated[float, "The calibration error that chance alone gives on average."]
EceLow = Annotated[float, "Lower end of the resampling range of ece."]
EceHigh = Annotated[float, "Upper end of the resampling range of ece."]
EceUpper = Annotated[float, "An upper bound on the true binned error that survives repeated looks."]
Log10E = Annotated[
    float, "Evidence against calibration, as log10 of the e-value; 2 or more can convict."
]
Auc = Annotated[float, "Area under the ROC curve."]
AucLow = Annotated[float, "Lower 95% limit of auc (DeLong)."]
AucHigh = Annotated[float, "Upper 95% limit of auc (DeLong)."]
Bias = Annotated[
    float, "Mean probability less mean outcome; negative if the model says too little."
]
BiasLow = Annotated[float, "Lower 95% limit of bias."]
BiasHigh = Annotated[float, "Upper 95% limit of bias."]
Brier = Annotated[float, "Brier score: the mean squared error of the probabilities."]
Agreement = Annotated[float, "Share of cases in which the likeliest answer is the label."]
AgreementLow = Annotated[float, "Lower 95% limit of agreement (Wilson)."]
AgreementHigh = Annotated[float, "Upper 95% limit of agreement (Wilson)."]
Aurc = Annotated[float, "Area under the risk-coverage curve; lower is better."]
EAurc = Annotated[float, "aurc less that of the perfect order."]
Signal = Annotated[str, "What is cut on: margin, confidence, probability, within_one or vendor."]
Ranked = Annotated[
    bool, "Whether probability is only a judge's score, which orders answers and states no odds."
]
GateName = Annotated[str, "The name of the gate that decided the case."]
Decision = Annotated[str, "The gate's answer, spelt as a label."]
EarlierRound = Annotated[str, "The round whose cases this one judged again."]


class OfRound(TypedDict, total=False):
    """Every table starts with this column. The writer adds it."""

    round: RoundName


class OfMeasurement(OfRound, total=False):
    """A measurement is one version of one model. Pairs given to `check` name neither."""

    model: ModelName
    served_model: ServedModel | None
