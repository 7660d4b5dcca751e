import dagster as dg
import pytest

from nullband.stats.cutoffs.appeals import decoys
from nullband.store.lineage import WRITES
from nullband.study.settings import MonitorSettings
from nullband_assets.instance import open_instance
from nullband_assets.monitors import monitor_definitions
from nullband_assets.pipeline import pipeline
from nullband_assets.resources import StudyFolder
from nullband_assets.results import as_markdown
from nullband_assets.sensor import study_changes
from tests.support.appeals import appealing, slipping
from tests.support.policies import QUICK, clear_cases
from tests.support.studies import Project
from tests.support.vendor import truth_reply


def materialise(project, instance, *only):
    job = pipeline(project.study).resolve_job_def("whole_round")
    chosen = [dg.AssetKey(name) for name in only] or None
    return job.execute_in_process(
        instance=instance, partition_key="first", asset_selection=chosen, raise_on_error=False
    )


def checks(result):
    return {check.check_name: check.passed for check in result.get_asset_check_evaluations()}


def test_the_definitions_load():
    from nullband_assets.definitions import defs

    dg.Definitions.validate_loadable(defs)
    graph = defs.resolve_asset_graph()
    assert {
        key.path[0] for key in graph.get_all_asset_keys() if not graph.get(key).is_partitioned
    } == {"corpus"}


@pytest.mark.slow
def test_checks_and_metadata_show_the_round(project, vendor):
    project.fill(5, models={"m": vendor.entry(retries=0)}).run()
    project.fill(6).flip("c0")
    project.agree()
    vendor.reply = lambda request: (500, {})
    with open_instance(project.study) as instance:
        result = materialise(project, instance)
        assert not instance.telemetry_enabled
        assert checks(result) == {
            "study_in_order": True,
            "ledger_intact": True,
            "nothing_unanswered": False,
            "no_broken_seals": False,
            "may_act_alone": False,
            "gates_certified": True,
        }
        [shown] = [
            m.metadata
            for m in result.asset_materializations_for_node("verdicts")
            if "verdict" in m.metadata
        ]
        assert shown["clearance"].value.startswith("m: Not yet. It may not act alone")
        assert "NO ANSWER YET" in shown["verdict"].value
        assert "data:image/png;base64," in shown["reliability of m"].value
        assert materialise(project, instance, "verdicts").success
        project.write("ledger/first.jsonl", "damaged\n")
        assert checks(materialise(project, instance)) == {
            "study_in_order": True,
            "ledger_intact": False,
        }


@pytest.mark.slow
def test_each_certified_version_has_a_command_that_writes_its_record(project, vendor, nullband):
    rows = [row | {"text": f"{row['text']} <{k}>"} for k, row in enumerate(clear_cases(160))]

    def reply(request):
        k = int(str(request).partition("<")[2].partition(">")[0] or 0)
        return truth_reply(float(rows[k]["probability"]), f"v{k // 80}")

    vendor.reply = reply
    project.fill(rows, analysis=QUICK, models={"m": vendor.entry()}).run()
    with open_instance(project.study) as instance:
        found = materialise(project, instance, "verdicts")
    [shown] = [m.metadata for m in found.asset_materializations_for_node("verdicts")]
    commands = shown["to write the record to sign"].value.splitlines()
    assert len(set(commands)) == 2
    for command in commands:
        assert "Certified." in nullband(*command.split()[1:], study=project).err


@pytest.mark.slow
def test_no_metadata_tells_what_is_held_for_appeals(project, tmp_path):
    """Two studies differ in every score, and in the one case on which the model errs."""
    shown = []
    for own, wrong, sure in ((project, "yes", 0.9), (Project(tmp_path / "other"), "no", 0.7)):
        rows = [row | {"label": row["again"]} for row in slipping(40)]
        erring = next(r for r in rows if r["label"] == wrong and not decoys(0, [r["id"]])[0])
        for row in rows:
            says_yes = (row["label"] == "yes") != (row is erring)
            row["probability"] = sure if says_yes else 1 - sure
        with open_instance(appealing(own, rows).study) as instance:
            result = materialise(own, instance)
        assert result.success
        assert len(own.round().state.held_cases()) == 40
        events = [e.materialization for e in result.get_asset_materialization_events()]
        found = {(str(e.asset_key), key): v for e in events for key, v in e.metadata.items()}
        for check in result.get_asset_check_evaluations():
            found[check.check_name, ""] = check.passed, check.description, check.metadata
        shown.append({key: str(value).replace(str(own.root), "") for key, value in found.items()})
    assert "stay hidden" in str(shown[0])
    assert shown[0] == shown[1]


@pytest.mark.slow
def test_answers_materialised_alone_still_needs_seals(project, vendor):
    project.fill(5, models={"m": vendor.entry()})
    with open_instance(project.study) as instance:
        assert materialise(project, instance, "answers").success
    assert vendor.requests == []


@pytest.mark.parametrize("asks", [False, True])
def test_the_sensor_registers_and_seals_and_asks_only_if_the_study_opts_in(project, asks):
    project.fill(5, sensor_asks=asks)
    instance, cursor = dg.DagsterInstance.ephemeral(), None

    def tick():
        nonlocal cursor
        resources = {"study": StudyFolder(folder=str(project.root))}
        result = study_changes(dg.build_sensor_context(instance, cursor, resources=resources))
        cursor = result.cursor
        return result

    assert tick().dynamic_partitions_requests[0].partition_keys == ["first"]
    assert [request.job_name for request in tick().run_requests] == ["whole_round"] * asks
    assert tick().run_requests == []
    project.flip("c0")
    assert [(r.job_name, r.partition_key) for r in tick().run_requests] == [("seal", "first")]


@pytest.mark.slow
def test_a_monitor_is_an_asset_with_a_check_and_a_schedule(project, nullband):
    project.fill(1500).run()
    nullband("policy", "first", "--out", project.root / "policy.json", study=project)
    project.save("live.csv", [{"p": 0.99, "y": 0}] * 20)
    own = monitor_definitions("live-1", MonitorSettings("policy.json", "live.csv"))
    definitions = dg.Definitions.merge(pipeline(project.study), own)
    assert definitions.resolve_schedule_def("monitor_live__1").cron_schedule == "0 6 * * *"
    result = dg.materialize(own.assets, resources=definitions.resources)
    assert checks(result) == {"policy_holds": False}


def test_plain_text_keeps_its_lines_and_gains_no_markup():
    text = "![a](b) *c*\n- d\n1. e\n\n# f"
    assert as_markdown(text) == "!\\[a\\](b) \\*c\\*  \n\\- d  \n1\\. e\n\n\\# f"


def test_the_graph_holds_the_stages_and_nothing_else():
    specs = pipeline(None).resolve_all_asset_specs()
    assert {s.key.to_user_string() for s in specs} == {"corpus", *WRITES, "charts", "warehouse"}
    assert {s.group_name for s in specs} == {"seal", "measure"}
