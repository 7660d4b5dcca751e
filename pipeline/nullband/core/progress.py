"""How far a long piece of work has come. The library tells it, and its caller chooses displays."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar

Advance = Callable[[int], None]
"""Is told how many more items are done."""
Display = Callable[[str, int | None], AbstractContextManager[Advance]]
"""Shows one task, given its title and its number of items."""

_displays: ContextVar[tuple[Display, ...]] = ContextVar("displays", default=())


@contextmanager
def task(title: str, total: int | None = None) -> Iterator[Advance]:
    """Around long work. The title is stored in Dagster's history, so it never quotes a document.

    Without a `total`, only the time is shown. With a total of 0 there is nothing to show.
    """
    with ExitStack() as stack:
        shown = [stack.enter_context(show(title, total)) for show in _displays.get() if total != 0]

        def advance(items: int) -> None:
            for own in shown:
                own(items)

        yield advance


@contextmanager
def shown_on(display: Display) -> Iterator[None]:
    """Every task inside goes to this display too."""
    token = _displays.set((*_displays.get(), display))
    try:
        yield
    finally:
        _displays.reset(token)
