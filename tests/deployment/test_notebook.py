"""Deciding where an event loop is running already, as it is in a notebook."""

import asyncio

import pytest

from tests.support.deployments import Live


@pytest.mark.slow
def test_a_day_is_decided_inside_a_running_loop(project, vendor):
    live = Live(project, vendor)

    async def cell():
        return live.run(1, (3, 96, True), (2, 4, False))

    assert asyncio.run(cell()).problems == []
    assert sorted(row["decision"] for row in live.rows()) == ["accept"] * 3 + ["reject"] * 2
