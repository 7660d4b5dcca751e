"""The workbench in a process of its own, for a server that also decides.

Measuring holds Python's lock for long stretches and can take much memory, so a thread won't do.
"""

from functools import cache

from nullband.core.errors import NullbandError, explain
from nullband.core.rows import Row
from nullband.web.acting import PageCall
from nullband.web.child import Child, ChildEnded
from nullband.web.workbench import WorkbenchPage

_ENDED = (
    "The workbench's process ended, perhaps for lack of memory. Try again with fewer pairs, or "
    "use: nullband check FILE"
)
_childs_page = cache(WorkbenchPage)


class WorkbenchProcess:
    def __init__(self) -> None:
        self._child = Child()

    def html(self, call: PageCall) -> str:
        return WorkbenchPage().html(call)

    def act(self, action: str, call: PageCall) -> Row:
        try:
            reply = self._child.call(_act, action, call._replace(query=dict(call.query)))
        except ChildEnded:
            raise NullbandError(_ENDED) from None
        if isinstance(reply, NullbandError):
            raise reply
        return reply

    def close(self) -> None:
        self._child.close()


def _act(action: str, call: PageCall) -> Row | NullbandError:
    try:
        return _childs_page().act(action, call)
    except (NullbandError, OSError, MemoryError) as error:
        return explain(error)
