"""Accessibility faults of a page, as axe-core finds them. `make axe` installs it."""

import sys
from pathlib import Path

import pytest

_SCRIPT = Path(sys.prefix, "node_modules", "axe-core", "axe.min.js")
_FAULTS = """async () => {
  const { violations } = await axe.run({ iframes: false, resultTypes: ["violations"] });
  return violations
    .filter((rule) => ["serious", "critical"].includes(rule.impact))
    .flatMap(({ id, nodes }) => nodes.map((n) => `${id} at ${n.target}: ${n.failureSummary}`));
}"""


def serious_faults(page):
    """One line for each serious or critical fault in what a page, or a frame, shows now.

    Hidden parts, closed sections and frames inside it are not looked at. Its findings hardly
    differ between browsers and it is slow, so it runs in Chromium only.
    """
    if getattr(page, "page", page).engine != "chromium":
        return []
    if not _SCRIPT.exists():
        pytest.skip("axe-core is not installed: make axe")
    if not page.evaluate("'axe' in window"):
        page.evaluate(f"() => {{ {_SCRIPT.read_text()}\n}}")
    return page.evaluate(_FAULTS)
