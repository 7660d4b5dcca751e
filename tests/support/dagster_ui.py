"""`nullband ui` as a process, and the GraphQL API that its pages call."""

import json
import time
from contextlib import contextmanager
from urllib.request import Request, urlopen

from tests.support.commands import free_port

_LOCATION = "nullband_assets.definitions"
_LAUNCH = """mutation($params: ExecutionParams!) { launchRun(executionParams: $params) {
  ... on LaunchRunSuccess { run { runId } } ... on Error { message } } }"""
_STATUS = "query($id: ID!) { runOrError(runId: $id) { ... on Run { status } } }"
_EVENTS = """query($id: ID!) { logsForRun(runId: $id) { ... on EventConnection { events {
  ... on MessageEvent { stepKey message } ... on ErrorEvent { error { message } }
  ... on EngineEvent { metadataEntries { ... on TextMetadataEntry { text } } } } } } }"""
_RELOAD = "mutation { reloadWorkspace { __typename } }"


def eventually(found):
    """What `found` gives, once that is something. The limit is only there to end a failing test."""
    for _ in range(1200):
        if result := found():
            return result
        time.sleep(0.5)
    raise AssertionError("It never happened.")


class Ui:
    def __init__(self, process):
        self.process, self.address = process, process.stdout.readline().strip()

    def ask(self, query, **variables):
        body = json.dumps({"query": query, "variables": variables}).encode()
        request = Request(f"{self.address}/graphql", body, {"Content-Type": "application/json"})
        with urlopen(request) as reply:
            [answer] = json.load(reply)["data"].values()
        return answer

    def reload(self):
        assert self.ask(_RELOAD) == {"__typename": "Workspace"}

    def run(self, job, partition=None):
        """Launches the job and waits for its end. Gives its status and its events."""
        place = {"repositoryLocationName": _LOCATION, "repositoryName": "__repository__"}
        tags = [{"key": "dagster/partition", "value": partition}] if partition else []
        params = {"selector": place | {"jobName": job}, "executionMetadata": {"tags": tags}}
        launched = self.ask(_LAUNCH, params=params)
        assert "run" in launched, launched
        run = launched["run"]["runId"]
        ends = {"SUCCESS", "FAILURE", "CANCELED"}
        [status] = eventually(lambda: ends & {self.ask(_STATUS, id=run)["status"]})
        return status, self.ask(_EVENTS, id=run)["events"]


@contextmanager
def serving(nullband, project, **options):
    process = nullband.start("ui", "--port", free_port(), study=project, **options)
    try:
        yield Ui(process)
    finally:
        process.terminate()  # A kill would leave its children running.
        process.wait()
