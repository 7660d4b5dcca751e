"""A key goes to the model's server, and nowhere else."""

import os

import pytest

from tests.support.vendor import Vendor

KEY = "generated-0123456789"


def test_a_proxy_never_sees_the_key(project):
    os.environ["OWN_KEY"] = KEY
    entry = {"kind": "systemone", "model": "m", "base_url": "https://model.invalid", "retries": 0}
    with Vendor() as proxy:
        os.environ |= {"https_proxy": proxy.url, "no_proxy": "localhost"}
        project.fill(1, models={"m": entry | {"key_env": "OWN_KEY", "approval": False}}).run()
    assert proxy.paths == ["model.invalid:443"]
    assert KEY not in str(proxy.headers[0])


@pytest.mark.parametrize(
    ("more", "address"),
    [
        ({"body": {"api_key": "unlisted-9876543210"}}, "{}"),
        ({"body": {"extra": [{"X-Api-Key": "unlisted-9876543210"}]}}, "{}"),
        ({"body": {"user": f"Bearer {KEY}"}}, "{}"),
        ({}, "{}/?key=unlisted-9876543210"),
        ({}, f"{{}}/?k={KEY}"),
        ({}, f"{{}}/{KEY}/decide"),
    ],
)
def test_a_key_among_the_settings_is_refused_and_kept_nowhere(
    project, vendor, nullband, more, address
):
    os.environ["OTHER_TOKEN"] = KEY
    entry = {"kind": "systemone", "model": "m", "url": address.format(vendor.url)} | more
    project.fill(1, models={"m": entry})
    for command in (["run"], ["preview", "first"], ["probe", "m", "--yes"]):
        said = nullband(*command, study=project, status=2)
        assert "key_env" in said.err
        assert "0123456789" not in said.out + said.err and "9876543210" not in said.out + said.err
    assert vendor.requests == []
    assert {path.name for path in project.root.iterdir()} == {"cases.csv", "study.toml"}


def test_a_harmless_body_is_sent_and_keeps_its_entry_hash(project, vendor):
    body = {"max_tokens": 5, "prompt_cache_key": "a", "eos_token": "</s>", "logit_bias": {"key": 1}}
    project.fill(1, models={"m": vendor.entry(body=body)}).run()
    assert vendor.requests[0].items() >= body.items()
    assert project.round().state.facts.models["m"]["entry"] == "c18897cdc8b75feb"
