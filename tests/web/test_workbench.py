import json
import os

import pytest

from nullband import NullbandError, Policy, assess
from nullband.web.workbench import WorkbenchPage, _columns
from tests.support import plain
from tests.support.axe import serious_faults
from tests.support.browsers import downloaded, every_browser, expect, was_refused
from tests.support.studies import write_csv

SURE = "p,y\n" + "0.97,yes\n" * 99 + "0.97,no\n" + "0.03,no\n" * 100
HOLD_REPLIES = """() => {
  const { fetch } = window;
  window.fetch = async (address, options) => {
    const reply = await fetch(address, options);
    if (!address.includes("/panel")) return reply;
    const result = await reply.json();
    document.body.className = "held";
    await new Promise((release) => (window.release = release));
    setTimeout(() => (document.body.className = "released"));
    return { ok: reply.ok, json: async () => result };
  };
}"""
DROP = """(body, text) => {
  const files = new DataTransfer();
  files.items.add(new File([text], "dropped.csv"));
  document.dispatchEvent(Object.assign(new Event("drop"), { dataTransfer: files }));
}"""


@pytest.fixture
def bench(nullband, page):
    page.goto(nullband.serve("workbench").url)
    return page


def lead(page):
    return page.frame_locator("#panel").locator(".lead")


def measure(page, pasted):
    page.locator("#pairs").fill(pasted)
    page.locator("#measure").press("Enter")


def test_the_workbench_is_served_only_with_its_token(nullband):
    served = nullband.serve("workbench")
    status, page = served.request(f"/?token={served.token}")
    assert (status, 'id="pairs"' in page) == (200, True)
    assert served.request("/")[0] == 403


@pytest.mark.slow
@every_browser
def test_it_measures_three_times_in_a_row_and_after_a_refusal(page, bench):
    for pasted, error in (("0,92;ja\n1;nee", 0.46), ("0.5,yes", 0.5), ("0.1,no\n0.7,yes", 0.2)):
        measure(page, pasted)
        expect(lead(page)).to_contain_text(f"error is {error:.3f}")
        expect(lead(page)).to_be_visible()
        assert lead(page).bounding_box()["width"] > 100
    measure(page, "0.5,maybe\n0.2,yes\n0.1,no")
    expect(page.locator("#message")).to_contain_text('"maybe" is not an outcome')
    was_refused(page)
    page.locator("[data-example=overconfident]").press("Enter")
    expect(lead(page)).to_contain_text("too sure")
    word = page.frame_locator("#panel").locator("a", has_text="AUC").first
    word.evaluate("(link) => link.click()")  # WebKit's driver cannot focus in a sandboxed frame.
    expect(page.frame_locator("#panel").locator("#word-auc")).to_be_in_viewport()


@pytest.mark.slow
@every_browser
def test_a_file_that_changed_on_disk_is_asked_for_again(page, bench, tmp_path):
    (path := tmp_path / "pairs.csv").write_text("p\ty\n0\t1\n0.8\t1", "utf-16")
    page.locator("#file").set_input_files(path)
    expect(lead(page)).to_contain_text("error is 0.600")
    path.write_text("p,y\n0.3,1\n0.3,1\n0.3,1")
    os.utime(path, (0, path.stat().st_mtime + 60))
    page.locator("#measure").press("Enter")
    if page.engine != "firefox":  # It reads the file as it is now.
        expect(page.locator("#message")).to_contain_text("pairs.csv has changed")
        page.locator("#file").set_input_files(path)
    expect(lead(page)).to_contain_text("error is 0.700")


@pytest.mark.slow
@every_browser
def test_nothing_is_shown_for_what_was_edited_or_cleared_while_it_measured(page, bench):
    def release():
        expect(page.locator("body.held")).to_be_visible()
        page.evaluate("() => release()")
        expect(page.locator("body.released")).to_be_visible()
        return [page.locator(part).is_visible() for part in ("#panel", "#policy", "#save")]

    page.evaluate(HOLD_REPLIES)
    for edit in (
        lambda: page.locator("[name=target]").fill("91%"),
        lambda: page.locator("[name=sampled-at-random]").press("Space"),
        lambda: page.locator("#pairs").fill("p,y\n0.5,yes"),
    ):
        measure(page, SURE)
        expect(page.locator("body.held")).to_be_visible()
        edit()
        assert release() == [False] * 3
        expect(page.locator("#message")).to_contain_text("Press Measure")
    for is_cleared_early in (True, False):
        page.locator("body").evaluate(DROP, "own" + SURE)
        expect(page.locator("body.held")).to_be_visible()
        assert page.locator("#unused").is_visible()
        if not is_cleared_early:
            assert release() == [True] * 3
        page.locator("#clear").press("Enter")
        if is_cleared_early:
            assert release() == [False] * 3
        parts = ("#panel", "#policy", "#save", "#clear", "#message")
        assert not any(page.locator(part).is_visible() for part in parts)
        assert page.locator("option[value=ownp]").count() == 0
    page.locator("#measure").press("Enter")
    assert release() == [True, False, True]
    expect(lead(page)).to_contain_text("error is 0.500")


@pytest.mark.slow
@every_browser
def test_the_downloaded_policy_is_the_one_that_check_writes(page, bench, nullband, tmp_path):
    p, y = plain.pairs(900, slope=3)
    rows = (
        {"old": 0.5, "new": a, "said": int(b), "<b>w": 1 + i % 2, "chat": i // 2}
        for i, (a, b) in enumerate(zip(p, y, strict=True))
    )
    page.locator("#file").set_input_files(path := write_csv(tmp_path / "pairs.csv", rows))
    expect(page.locator("#message")).to_contain_text("--probability")
    was_refused(page)
    page.locator("#more").evaluate("details => details.open = true")
    picked = {"probability": "new", "outcome": "said", "weight": "<b>w", "cluster": "chat"}
    for name, column in picked.items():
        page.locator(f"[name={name}]").select_option(column)
    page.locator("[name=target]").fill("80%")
    page.locator("[name=reject-target]").fill("0,85")
    page.locator("#measure").press("Enter")
    expect(page.frame_locator("#panel").locator(".next")).to_contain_text("Download the policy")
    policy = downloaded(page, "#policy", tmp_path / "downloaded.json")
    flags = [word for name, column in picked.items() for word in (f"--{name}", column)]
    flags += ["--target", "0.8", "--reject-target", "0.85", "--policy", tmp_path / "check.json"]
    nullband("check", path, *flags)
    got = json.loads(policy.read_text())
    assert got == json.loads((tmp_path / "check.json").read_text())
    assert (got["weighted"], got["clustered"], got["reject"]["target"]) == (True, True, 0.85)
    assert Policy.load(policy)
    page.locator("[name=target]").fill("99%")
    expect(page.locator("#policy")).to_be_hidden()


@pytest.mark.slow
@every_browser
def test_a_judges_votes_are_picked_one_under_the_other(page, bench, tmp_path):
    measure(page, "human,a,b\n" + "pass,pass,pass\nfail,fail,fail\n" * 60 + "fail,pass,fail\n" * 30)
    expect(page.locator("#message")).to_contain_text("--answer")
    was_refused(page)
    for place, column in enumerate("ab"):
        page.locator("[name=answer]").nth(place).select_option(column)
    page.locator("#measure").press("Enter")
    expect(page.frame_locator("#panel").locator("body")).to_contain_text("both votes say pass")
    policy = downloaded(page, "#policy", tmp_path / "downloaded.json")
    assert json.loads(policy.read_text())["judge"]["answers"] == ["a", "b"]
    assert serious_faults(page) == []


@pytest.mark.slow
@every_browser
def test_a_partly_labelled_table_is_certified_once_its_sample_is_said_to_be_random(page, bench):
    measure(page, SURE.replace("yes\n", "yes\n0.97,\n0.03,\n"))
    expect(page.frame_locator("#panel").locator("body")).to_contain_text("--sampled-at-random")
    expect(page.locator("#policy")).to_be_hidden()
    page.locator("[name=sampled-at-random]").press("Space")
    page.locator("#measure").press("Enter")
    expect(page.locator("#policy")).to_be_visible()


@pytest.mark.slow
@every_browser
def test_axe_finds_no_serious_fault_in_the_workbench(page, bench):
    page.locator("summary").click()
    measure(page, SURE)
    expect(page.locator("#policy")).to_be_visible()
    assert serious_faults(page) == []
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.fixture
def measured(monkeypatch):
    """The server's action, without the time that drawing takes."""
    monkeypatch.setattr("nullband.web.workbench.page_of", lambda result, step: result)
    action = WorkbenchPage().measure
    return lambda text, **query: action(text.encode(), query)


def test_only_a_certificate_on_the_users_own_pairs_gives_a_policy(measured):
    assert json.loads(measured(SURE)["policy"])["accept"]["cutoff"] == 0.97
    assert measured(SURE, target="0.999")["policy"] is None
    example = measured("", example="calibrated", target="0.6")
    assert (example["panel"].clearance, example.get("policy")) == ("certified", None)


def test_measuring_until_it_certifies_is_pointed_out(measured):
    assert measured(SURE, target="0.999")["caution"] is None
    assert "in 2 ways" in measured(SURE, target="0.9")["caution"]
    assert "in 2 ways" in measured(SURE, target="0.9", tolerance="0.1")["panel"].notes[0]
    assert "in 3 ways" in measured(SURE + "0.97,yes\n", target="0.9")["caution"]
    other, growing = SURE.replace("0.97", "0.98"), {"still-labelling": "on"}
    for text in (other, other, other + "0.98,yes\n"):
        assert measured(text, **growing)["caution"] is None


def test_each_option_gets_its_target_and_a_slip_is_named(measured):
    text = "label,p_a,p_b,p_c\n" + "a,.96,.02,.02\nb,.02,.96,.02\nc,.02,.02,.96\n" * 70
    assert _columns(text.encode(), {})["patterns"] == ["p_{option}"]
    policy = json.loads(measured(text, targets="a = 80%\r\n\r\nb=0,85")["policy"])
    assert [policy["options"][name]["target"] for name in "abc"] == [0.8, 0.85, 0.9]
    for slip in ({"targets": "a 0.9"}, {"targets": "a = high"}, {"recall": "most"}):
        with pytest.raises(NullbandError, match=f"--{next(iter(slip))}"):
            measured(text, **slip)


def test_the_workbench_certifies_as_assess_does(measured):
    p, y = plain.pairs(300, slope=3)
    text = "".join(f"{a},{int(b)}\n" for a, b in zip(p, y, strict=True))
    expected = assess(p, y, target=0.8, sides="accept").to_dict()
    assert measured(text, target="0.8", sides="accept")["panel"].to_dict() == expected
