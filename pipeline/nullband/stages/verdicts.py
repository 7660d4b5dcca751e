"""The stage `verdicts`: the result tables, from the judgements and what chance gives on them."""

from functools import partial
from itertools import combinations

from nullband.core import progress
from nullband.core.rows import Row, where
from nullband.core.summary import Summary
from nullband.results.comparing import RoundModels
from nullband.results.inputs import measurements
from nullband.results.joint import joint_automation
from nullband.results.of_round import comparison_rows, tables_of
from nullband.results.rates import verdict_columns
from nullband.stages.questions import for_each_question
from nullband.store.lineage import RESULTS, upstream
from nullband.store.parquet import scan_table, write_table
from nullband.store.stamp import Stamp
from nullband.study.study import Study


def verdicts(study: Study, name: str) -> Summary:
    head = upstream(study, name, "verdicts").ledger_head
    summary = for_each_question(partial(_of_a_question, head))(study, name)
    if len(views := study.by_question(name)) > 1:
        for view, rows in zip(views, joint_automation(views, name), strict=True):
            write_table(view, "joint_automation", name, rows, Stamp.of(view, name, head))
            summary.counts["joint_automation"] += len(rows)
    return summary


def _of_a_question(head: str, study: Study, name: str) -> Summary:
    source, found = Stamp.of(study, name, head), measurements(study, name)
    tables: dict[str, list[Row]] = {table: [] for table in RESULTS}
    for measurement in found:
        with progress.task(f"Judging {measurement.key['model']}"):
            for table, rows in tables_of(measurement).items():
                tables[table] += [measurement.key | row for row in rows]
    rates = scan_table(study, "rates", name).collect().to_dicts()
    for row in tables["verdicts"]:
        row |= verdict_columns(where(rates, model=row["model"], served_model=row["served_model"]))
    for one, other in combinations(found, 2):
        tables["comparisons"] += comparison_rows(one, other)
    tables |= RoundModels(study, name, found).tables(tables["verdicts"])
    return Summary({key: write_table(study, key, name, tables[key], source) for key in RESULTS})
