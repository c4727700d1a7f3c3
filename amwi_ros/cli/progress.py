"""Progress bars, on standard error."""

from collections.abc import Callable, Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(items: Iterable[Any] | None, caption: str, count: int) -> tqdm:
    """Wrap `items`, or with None return a bar to `update`."""
    return tqdm(items, caption, count, mininterval=1)


def relearning_bar() -> Callable[[int, int], None]:
    """Return a `progress` for the Segmenter. Nothing shows unless it has to relearn."""
    bars: list[tqdm] = []

    def show(done: int, total: int) -> None:
        if not bars:
            bars.append(progress_bar(None, "Relearning", total))
        bars[0].update(done - bars[0].n)
        if done >= total:
            bars.pop().close()

    return show
