import asyncio

import pytest

from nullband.deployment.live import LiveDeployment, Submitted
from tests.support.deployments import Live


@pytest.fixture
def live(project, vendor):
    return Live(project, vendor)


def note(number, odds=96):
    return Submitted(f"n{number}", f"note {number} has odds {odds}, and is true.")


def serve(live, scenario):
    async def served():
        engine = LiveDeployment(live.deployment)
        try:
            return await scenario(engine)
        finally:
            await engine.aclose()

    return asyncio.run(served())


async def row_of(engine, case):
    [ruling] = await engine.decide([case])
    return ruling.questions["question"]


def test_a_decision_is_in_the_log_when_it_is_returned(live):
    async def scenario(engine):
        rulings = await engine.decide([note(0), note(1, 4), note(2, 50)])
        logged = {row["case_id"]: row["decision"] for row in live.rows()}
        assert logged == {"n0": "accept", "n1": "reject", "n2": "review"}
        assert {own.case_id: own.questions["question"]["decision"] for own in rulings} == logged

    serve(live, scenario)
    assert live.standing.received == live.standing.decided == 3
