"""The real UI, in a browser and through its API."""

from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

from nullband.deployment.deployment import today
from nullband_assets.ui import STAGES_PAGE
from tests.support.dagster_ui import eventually, serving

pytestmark = pytest.mark.slow

MONITOR = {"policy": "policy.json", "file": "live.csv"}
MODEL = "*m* <b>_1_ [a](b) `c` &amp;"


def test_the_pages_show_the_stages_and_the_verdict_line_by_line(project, nullband, page):
    models = {MODEL: project.settings["models"]["m"]}
    project.fill(5, models=models)
    printed = nullband.start("run", cwd=project.root).communicate()[0]
    page.set_viewport_size({"width": 1600, "height": 1000})
    with serving(nullband, project) as ui:
        page.goto(f"{ui.address}/assets/verdicts", timeout=0)
        shown = page.get_by_role("row").filter(has_text="NO ANSWER YET").get_by_role("cell").last
        expect(shown).to_be_visible()
        assert words_by_line(shown.inner_text()) == words_by_line(printed.partition("Panel:")[0])
        page.goto(ui.address + STAGES_PAGE, timeout=0)
        for stage in ("corpus", "null_band", "warehouse"):
            expect(page.locator("foreignObject").filter(has_text=stage).first).to_be_visible()
        expect(page.get_by_text("risk_coverage")).to_have_count(0)
        page.goto("about:blank")
    page.errors.clear()  # Dagster's pages are not ours to judge.
    assert ui.process.returncode == 0
    with pytest.raises(OSError):
        urlopen(ui.address)


def words_by_line(text):
    return [line.split() for line in text.splitlines() if line.strip()]


def test_faults_of_the_study_are_named_and_confined_while_the_ui_runs(project, nullband, tmp_path):
    deployments = {"daily": {"policy": "policy.json", "inbox": "in.csv"}}
    monitors = {"wrong": MONITOR | {"schedule": "daily"}}
    project.fill(1, rounds={}, monitors=monitors, deployments=deployments)
    terminal = tmp_path / "terminal"
    with terminal.open("w") as err, serving(nullband, project, stderr=err) as ui:

        def schedules():
            [place] = ui.ask(
                "{repositoriesOrError {... on RepositoryConnection {nodes {schedules {name}}}}}"
            )["nodes"]
            return {own["name"] for own in place["schedules"]}

        assert '[monitors.wrong] schedule = "daily" is not a cron line' in terminal.read_text()
        assert schedules() == {"deployment_daily"}

        project.set(monitors={"new": MONITOR})
        eventually(lambda: "[monitors.new] is new" in terminal.read_text())
        ui.reload()
        assert schedules() == {"deployment_daily", "monitor_new"}
        eventually(lambda: "The study is in order" in terminal.read_text())

        project.set(sensor_ask=True)
        cause = 'there is no setting "sensor_ask". Did you mean "sensor_asks"?'
        eventually(lambda: cause in terminal.read_text())
        assert "Traceback" not in terminal.read_text()
        status, events = ui.run("deployment_daily", today().isoformat())
    errors = {event["error"]["message"] for event in events if event.get("error")}
    assert status == "FAILURE" and errors and all(cause in error for error in errors)
