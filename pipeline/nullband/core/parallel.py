"""Work spread over all cores, when there is enough of it to pay for starting them."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

WORTH_IT_BYTES = 4 << 20
_BATCHES = 64


def in_batches(work: Callable[[Sequence[T]], list[R]], items: Sequence[T], size: int) -> list[R]:
    """`work(items)`, in order. `size` is about how many bytes of text the items hold."""
    if size < WORTH_IT_BYTES or len(items) < 2:
        return work(items)
    from joblib import Parallel, delayed, parallel_config

    step = -(-len(items) // _BATCHES)
    with parallel_config(backend="loky", idle_worker_timeout=5):
        batches = (delayed(work)(items[i : i + step]) for i in range(0, len(items), step))
        return [result for batch in Parallel(n_jobs=-1)(batches) for result in batch]
