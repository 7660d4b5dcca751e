"""axe-core on the labelling page and the deployment page."""

from tests.support.axe import serious_faults


def test_axe_finds_a_fault_that_is_there(page):
    page.set_content('<html lang="en"><title>A page</title><main><button></button></main>')
    assert [fault.split(" at ")[0] for fault in serious_faults(page)] == ["button-name"]
