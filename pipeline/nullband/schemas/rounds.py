"""The tables about a whole round: its progress, gates, models and labels."""

from typing import Annotated

from nullband.schemas import shared
from nullband.schemas.shared import OfRound


class RoundRow(OfRound):
    question_name: shared.QuestionName
    question: Annotated[str, "The question, as frozen."]
    question_type: Annotated[str, "truth, choice, score or number."]
    ruler: Annotated[str | None, "How labellers were told to judge."]
    purpose: Annotated[str, "measure, pilot or triage."]
    chosen_by: Annotated[
        str, "random, labelled (by whoever labelled them) or disagreed (a biased draw)."
    ]
    corpus: Annotated[int | None, "Readable documents at the last draw."]
    drawn: Annotated[int, "Drawn cases."]
    gated: Annotated[int, "Drawn cases that a gate decided."]
    sealed: Annotated[int, "Cases with a sealed label, gated ones included."]
    skipped: Annotated[int, "Cases that a labeller skipped."]
    to_label: Annotated[int, "Cases still waiting for a label, the gates' audits included."]
    broken: Annotated[int, "Broken seals."]
    exposed: Annotated[int, "Seals given after a model had answered the content in another round."]
    duplicates: Annotated[int, "Drawn cases whose content repeats an earlier one's."]
    labellers: Annotated[str | None, "The labellers' names."]
    rule_made: Annotated[bool, "Whether a rule made the labels from an earlier round's."]
    fields: Annotated[str, "The fields that left the machine."]
    variants: Annotated[int, "Tries on these labels, in this round and in earlier ones."]
    one_look: Annotated[
        bool, "Whether the first draw was labelled to its end before a look that could certify."
    ]
    failing: Annotated[int, "Documents on the cleanup list."]
    asserting: Annotated[int, "Those of them that assert what their text does not support."]
    failing_share: Annotated[
        float | None, "Share of the corpus that fails the question, estimated as in rates, or null."
    ]
    failing_share_low: Annotated[
        float | None, "Lower 95% limit of failing_share; null if every document is decided."
    ]
    failing_share_high: Annotated[
        float | None, "Upper 95% limit of failing_share; null if every document is decided."
    ]
    draw: Annotated[
        str, "random, or guided: a model was asked first, and picked what was labelled."
    ]
    guide: Annotated[str | None, "A guided round's model."]
    appeals: Annotated[bool, "Whether cases are repeated where a model and the first look differ."]
    held: Annotated[int, "Labelled cases whose answers stay hidden until repeats are done."]
    ledger_head: Annotated[str | None, "The hash of the ledger's last record."]
    label_tools: Annotated[str | None, "The labelling tools whose exports gave labels."]
    shared_cases: Annotated[int, "Cases that several people labelled in such an export."]
    disputed: Annotated[int, "Those of them on which the people disagreed."]
    deployment: Annotated[str | None, "The deployment whose random sample its cases are."]
    first_day: Annotated[str | None, "The first day of that traffic."]
    audit_share: Annotated[float | None, "The share of that traffic that was sampled."]
    labels_by_sheet: Annotated[int, "Labels that reached the deployment on a sheet."]
    labels_by_api: Annotated[int, "Labels that reached it by the API, and may not be blind."]


class GateAuditRow(OfRound):
    gate: Annotated[str, "The gate's name."]
    decision: Annotated[str | None, "The gate's answer as a label; null if a person decides."]
    gated: Annotated[int, "Drawn cases that it decided."]
    n: Annotated[int, "Of those, the ones with a sealed label."]
    agree: Annotated[int, "Of those, the ones whose label is the gate's answer."]
    lower_bound: Annotated[float | None, "Exact one-sided 95% lower bound on agree / n."]


class ModelRow(OfRound):
    model: shared.ModelName
    kind: Annotated[str, "The kind of entry in the study."]
    requested_model: Annotated[str | None, "The name or alias that was asked for."]
    wording: Annotated[str | None, "The model's own wording of the question, if it has one."]
    appeals: Annotated[bool, "Whether its certificate is against the majority of three looks."]
    versions: Annotated[int, "How many versions answered."]
    pinned: Annotated[
        bool | None,
        "Whether the name asked for is a fixed version; null where that does not apply.",
    ]
    answered: Annotated[int, "Cases answered."]
    failed: Annotated[int, "Cases that failed."]
    waiting: Annotated[int, "Cases that the next run would ask."]
    trained_on: Annotated[int | None, "Local models: the number of training rows."]
    pilot_mates: Annotated[
        int, "Cases like a pilot's. Together they vote once if right, and each time if wrong."
    ]
    withheld: Annotated[
        int | None, "Local models: cases not measured because they or their duplicates trained it."
    ]
    cost_usd: Annotated[float | None, "What the answers cost, if known."]
    latency_median_ms: Annotated[float | None, "Median latency."]
    latency_p95_ms: Annotated[float | None, "95th percentile of latency."]


class LabelAgreementRow(OfRound):
    earlier_round: shared.EarlierRound
    n: Annotated[int, "Cases labelled in both, on the same content."]
    disagreements: Annotated[int, "Cases whose labels differ."]
    agreement: Annotated[float | None, "Share of cases with the same label."]
    agreement_low: shared.AgreementLow | None
    agreement_high: shared.AgreementHigh | None
    kappa: Annotated[float | None, "Cohen's kappa."]
    kappa_low: Annotated[float | None, "Lower 95% limit of kappa."]
    kappa_high: Annotated[float | None, "Upper 95% limit of kappa."]


class VerdictChangeRow(OfRound):
    earlier_model: Annotated[str, "The model and version that answered in the earlier round."]
    n: Annotated[int, "Its answers to cases labelled in both rounds."]
    earlier_verdict: Annotated[str, "The verdict on those answers under the earlier labels."]
    earlier_ece: Annotated[float | None, "Their calibration error under the earlier labels."]
    verdict: Annotated[
        str, "The verdict on the same answers under this round's labels. It certifies nothing."
    ]
    ece: Annotated[float | None, "Their calibration error under this round's labels."]
    band: Annotated[float | None, "The band of both errors."]
    towards_model: Annotated[int, "Labels that changed to the model's answer."]
    away_from_model: Annotated[int, "Labels that were the model's answer, and changed to another."]


class LearningCurveRow(OfRound):
    model: shared.ModelName
    trained_on: Annotated[int, "Training rows used."]
    n: Annotated[int, "Held-out cases that it was scored on."]
    brier: shared.Brier
    brier_low: Annotated[float | None, "Lower 95% limit of brier."]
    brier_high: Annotated[float | None, "Upper 95% limit of brier."]
    agreement: shared.Agreement


class TeacherAgreementRow(OfRound):
    model: shared.ModelName
    teacher: Annotated[str, "The model whose decisions trained it."]
    n: Annotated[int, "Held-out cases that both answered."]
    agreement: Annotated[
        float | None, "Share in which it agrees with the teacher, whoever is right."
    ]
    agreement_low: shared.AgreementLow | None
    agreement_high: shared.AgreementHigh | None
    takeover_share: Annotated[
        float | None, "Share of cases past cutoffs certified against the teacher; null if none is."
    ]
    lower_bound: Annotated[
        float | None, "The lowest of those cutoffs' bounds on agreement with the teacher."
    ]


class ProbeRow(OfRound):
    model: shared.ModelName
    check_name: Annotated[str, "What was checked."]
    documented: Annotated[str | None, "What the documentation says."]
    observed: Annotated[str, "What the running API did."]
    holds: Annotated[bool | None, "Whether the two agree; null if nothing is documented."]
    n: Annotated[int | None, "For planted instructions, the sealed cases that were tried."]
    share: Annotated[
        float | None, "The share of them that then crossed a certified cutoff the wrong way."
    ]
    share_low: Annotated[float | None, "Lower 95% limit of share (Wilson)."]
    share_high: Annotated[float | None, "Upper 95% limit of share (Wilson)."]
