"""Independent parts of a benchmark, side by side."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import Any, TypeVar

T = TypeVar("T")

MAX_WORKERS = 4  # more would only queue for Python's lock
_END: Any = object()


def side_by_side(parts: Iterable[Iterator[T]]) -> Iterator[T]:
    """Advance a few parts at once, and yield their items as they come. Each part's own items stay in order.

    A head's small matrices gain far less from a second core than from a second image, so each part gets one core.
    """
    import torch

    cores, waiting = torch.get_num_threads(), iter(parts)
    workers = min(cores, MAX_WORKERS)

    def take_share() -> None:
        torch.get_num_threads()  # a thread's first use of PyTorch would undo the next line
        torch.set_num_threads(cores // workers)

    try:
        with ThreadPoolExecutor(workers, initializer=take_share) as pool:
            running = {pool.submit(next, part, _END): part for part in itertools.islice(waiting, workers)}
            while running:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    part, item = running.pop(future), future.result()
                    for following in itertools.islice(waiting, 1) if item is _END else [part]:
                        running[pool.submit(next, following, _END)] = following
                    if item is not _END:
                        yield item
    finally:
        torch.set_num_threads(cores)
