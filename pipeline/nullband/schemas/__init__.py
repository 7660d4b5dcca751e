"""Every table of the warehouse, declared once, as the type of its rows.

A column is one line of a row type: `name: Annotated[type, "Its meaning."]`. The type is str, int,
float, bool or list[float], with `| None` if the column can be null. A column that is not required
may be left out of a row, and is then stored as null. A new table also needs a line in `Tables`.

mypy checks code against these types. They also drive the Parquet writer, the DuckDB file with its
comments, and warehouse/README.md (`make tables`).
"""

from typing import Annotated, TypedDict

from nullband.schemas.cases import (
    AnswerRow,
    BrokenSealRow,
    CaseRow,
    CleanupRow,
    GateErrorRow,
    JudgementRow,
    LabelChangeRow,
    LabelRow,
    LookRow,
    ProjectionRow,
    SetAsideRow,
    UnreadableRow,
)
from nullband.schemas.comparing import (
    CascadeRow,
    DifferingCaseRow,
    LostCaseRow,
    RankingRow,
    SwitchRow,
)
from nullband.schemas.cutoffs import (
    BucketRow,
    CutoffRow,
    ForecastRow,
    GateCertificateRow,
    InversionRow,
    JointAutomationRow,
    RiskCoverageRow,
    ThresholdRow,
    TryRow,
)
from nullband.schemas.rates import RateRow
from nullband.schemas.rounds import (
    GateAuditRow,
    LabelAgreementRow,
    LearningCurveRow,
    ModelRow,
    ProbeRow,
    RoundRow,
    TeacherAgreementRow,
    VerdictChangeRow,
)
from nullband.schemas.samples import SampleRow
from nullband.schemas.slices import SliceRow
from nullband.schemas.slips import SlipRow, SplitCaseRow
from nullband.schemas.variants import VariantChangeRow, VariantRow
from nullband.schemas.verdicts import (
    BaselineRow,
    BinRow,
    ComparisonRow,
    ConfusionRow,
    DifficultyRow,
    HistoryRow,
    MeasurementRow,
    MistakeRow,
    NullBandRow,
    SimulationRow,
    SubgroupRow,
    VerdictRow,
)

__all__ = [
    "AnswerRow",
    "BaselineRow",
    "BinRow",
    "BrokenSealRow",
    "BucketRow",
    "CascadeRow",
    "CaseRow",
    "CleanupRow",
    "ComparisonRow",
    "ConfusionRow",
    "CutoffRow",
    "DifferingCaseRow",
    "DifficultyRow",
    "ForecastRow",
    "GateAuditRow",
    "GateCertificateRow",
    "GateErrorRow",
    "HistoryRow",
    "InversionRow",
    "JudgementRow",
    "LabelAgreementRow",
    "LabelChangeRow",
    "LabelRow",
    "LearningCurveRow",
    "LookRow",
    "LostCaseRow",
    "MeasurementRow",
    "MistakeRow",
    "ModelRow",
    "NullBandRow",
    "ProbeRow",
    "ProjectionRow",
    "RankingRow",
    "RateRow",
    "RiskCoverageRow",
    "RoundRow",
    "SampleRow",
    "SetAsideRow",
    "SimulationRow",
    "SliceRow",
    "SlipRow",
    "SplitCaseRow",
    "SubgroupRow",
    "SwitchRow",
    "Tables",
    "TeacherAgreementRow",
    "ThresholdRow",
    "TryRow",
    "UnreadableRow",
    "VariantChangeRow",
    "VariantRow",
    "VerdictChangeRow",
    "VerdictRow",
]


class Tables(TypedDict, total=False):
    """Some of a round's tables, by name. Each text finishes the phrase "one row per"."""

    cases: Annotated[list[CaseRow], "drawn case"]
    unreadable: Annotated[list[UnreadableRow], "file of the corpus that could not be read"]
    projections: Annotated[list[ProjectionRow], "payload"]
    labels: Annotated[list[LabelRow], "sealed label in force"]
    looks: Annotated[list[LookRow], "look at a repeated case, once its answer is shown"]
    slips: Annotated[list[SlipRow], "pilot with repeats, or model with appeals"]
    split_cases: Annotated[list[SplitCaseRow], "repeated case whose looks differ"]
    broken_seals: Annotated[list[BrokenSealRow], "broken seal"]
    gate_audit: Annotated[list[GateAuditRow], "gate"]
    gate_errors: Annotated[
        list[GateErrorRow], "gated case whose label differs from the gate's answer"
    ]
    answers: Annotated[list[AnswerRow], "answer or failure"]
    judgements: Annotated[list[JudgementRow], "measured pair"]
    set_aside: Annotated[
        list[SetAsideRow], "pair that counts only in certificates and the first_sealed figures"
    ]
    measurements: Annotated[list[MeasurementRow], "version of a model that was asked"]
    rounds: Annotated[list[RoundRow], "round"]
    models: Annotated[list[ModelRow], "model of a round"]
    verdicts: Annotated[list[VerdictRow], "measurement"]
    rates: Annotated[list[RateRow], "measurement, label and group, with all cases as one more"]
    null_band: Annotated[list[NullBandRow], "bar of the histogram of chance errors"]
    simulations: Annotated[list[SimulationRow], "set of pairs that was held against chance"]
    bins: Annotated[list[BinRow], "bin that holds cases"]
    baselines: Annotated[list[BaselineRow], "predictor beside a measurement"]
    risk_coverage: Annotated[list[RiskCoverageRow], "signal and share sent to review"]
    thresholds: Annotated[
        list[ThresholdRow], "signal, side and threshold: each 0.01, and each certified cutoff"
    ]
    inversions: Annotated[list[InversionRow], "signal and threshold in use"]
    buckets: Annotated[list[BucketRow], "bucket at the threshold in use"]
    cutoffs: Annotated[list[CutoffRow], "cutoff under test"]
    gate_certificates: Annotated[list[GateCertificateRow], "gate and measurement"]
    joint_automation: Annotated[
        list[JointAutomationRow], "question and model, in a round that asks several questions"
    ]
    forecasts: Annotated[list[ForecastRow], "way to draw and label budget, after a pilot"]
    samples: Annotated[list[SampleRow], "number of samples pooled, for a model that has several"]
    variants: Annotated[list[VariantRow], "variant of a pilot's model"]
    variant_changes: Annotated[list[VariantChangeRow], "case that a variant mended or broke"]
    cascade: Annotated[list[CascadeRow], "cascade, and each of its two models alone"]
    tries: Annotated[list[TryRow], "earlier try that a measurement pays for"]
    difficulty: Annotated[list[DifficultyRow], "labeller's mark"]
    subgroups: Annotated[
        list[SubgroupRow], "subgroup, option or tail sum, corrected for their number"
    ]
    slices: Annotated[list[SliceRow], "weak slice that nobody declared"]
    confusion: Annotated[list[ConfusionRow], "pair of label and likeliest answer"]
    history: Annotated[list[HistoryRow], "size that the round passed through"]
    mistakes: Annotated[
        list[MistakeRow], "case on which a model and the label differ, surest first"
    ]
    comparisons: Annotated[
        list[ComparisonRow], "pair of measurements and figure, on the cases that both answered"
    ]
    ranking: Annotated[list[RankingRow], "version of a model, the best first"]
    switches: Annotated[list[SwitchRow], "version of a model and baseline that it could replace"]
    differing_cases: Annotated[
        list[DifferingCaseRow], "case that a model and its baseline answer differently, up to 1,000"
    ]
    lost_cases: Annotated[
        list[LostCaseRow], "model and case on which it is not known to be right or wrong"
    ]
    label_agreement: Annotated[
        list[LabelAgreementRow], "round that judges an earlier round's cases again"
    ]
    label_changes: Annotated[
        list[LabelChangeRow], "case whose label differs from the earlier round's"
    ]
    verdict_changes: Annotated[
        list[VerdictChangeRow], "measurement of the earlier round, read under both sets of labels"
    ]
    cleanup: Annotated[list[CleanupRow], "document that fails the question"]
    learning_curve: Annotated[list[LearningCurveRow], "local model and number of training rows"]
    teacher_agreement: Annotated[
        list[TeacherAgreementRow], "local model trained on another model's decisions"
    ]
    probes: Annotated[list[ProbeRow], "check of a model's running API, from its latest probe"]
