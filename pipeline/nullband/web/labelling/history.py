"""The answers that each labeller can go back through."""

from collections import defaultdict
from collections.abc import Callable

from nullband.web.labelling.queue import Step


class Trail:
    """A labeller has the steps under their name, and those that they took on the same page under
    another. Names are folded, and `stored` gives a name's steps from before this trail began.

    A page does not reach what another page has answered since it opened, so that one step back is
    always its own last answer.
    """

    def __init__(self, stored: Callable[[str], list[Step]]) -> None:
        self._stored = stored
        self._by_name: dict[str, list[Step]] = {}
        self._by_page: dict[str, list[Step]] = defaultdict(list)
        self._names: dict[str, str] = {}
        self._elsewhere: dict[str, set[Step]] = defaultdict(set)

    def within_reach(self, name: str, page: str, most: int) -> list[Step]:
        """Of the name's `most` latest steps, oldest first."""
        steps = self._of(name)[-most:] if most else []
        if elsewhere := self._elsewhere.get(page):
            return [step for step in steps if step not in elsewhere]
        return steps

    def _of(self, name: str) -> list[Step]:
        if name not in self._by_name:
            self._by_name[name] = self._stored(name)
        return self._by_name[name]

    def add(self, name: str, page: str, step: Step) -> None:
        if self._of(name)[-1:] != [step]:
            self._of(name).append(step)
        for other, its_name in self._names.items():
            if its_name == name and other != page:
                self._elsewhere[other].add(step)
        if page:
            self._by_page[page].append(step)
            self._elsewhere[page].discard(step)

    def follow_name(self, page: str, name: str) -> None:
        former, self._names[page] = self._names.get(page, name), name
        if former != name:
            self._rename(page, name)

    def close(self, page: str) -> None:
        self._names.pop(page, None)
        self._elsewhere.pop(page, None)

    def _rename(self, page: str, name: str) -> None:
        own = dict.fromkeys(self._by_page[page])
        self._by_name[name] = [*(step for step in self._of(name) if step not in own), *own]

    def was_on(self, page: str, step: Step) -> bool:
        return step in self._by_page[page]
