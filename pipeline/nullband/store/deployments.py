"""Where a deployment's tables lie, and the SQL views over them."""

from pathlib import Path

from nullband.schemas.deployment import DecisionRow, EventRow, PromiseRow
from nullband.store.schema import row_schema
from nullband.study.study import Study

SCHEMAS = {
    "decisions": row_schema(DecisionRow, "case and question that a deployment decided"),
    "deployment_promises": row_schema(PromiseRow, "period of a deployment and promise"),
    "deployment_events": row_schema(EventRow, "event in a deployment's log"),
}

VIEWS = """
CREATE VIEW review_queue AS
SELECT deployment, day, case_id, question FROM decisions
WHERE (audit OR decision = 'review') AND label IS NULL AND NOT skipped
ORDER BY ALL;
COMMENT ON VIEW review_queue IS 'One row per case and question that waits for a person.';

CREATE VIEW deployment_days AS
SELECT deployment, question, day, count(*) AS cases,
    count(*) FILTER (decision = 'accept') AS accepted,
    count(*) FILTER (decision = 'reject') AS rejected,
    count(*) FILTER (decision = 'review') AS reviewed,
    avg((decision <> 'review')::INT) AS automated_share,
    count(*) FILTER (audit) AS audits,
    count(label) FILTER (audit) AS audits_labelled,
    avg(signal) AS mean_signal,
    sum(cost_usd) AS cost_usd
FROM decisions GROUP BY ALL ORDER BY deployment, question, day;
COMMENT ON VIEW deployment_days IS 'One row per deployment, question and day.';
"""


def path(study: Study, deployment: str, table: str) -> Path:
    return study.warehouse / "deployments" / deployment / f"{table}.parquet"
