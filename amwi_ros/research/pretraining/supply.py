"""Supplies training with recorded worlds, a round at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import torch
from torch.utils.data import DataLoader
from tqdm import tqdm

from amwi_ros.model.whitening.filters import ClassFilters
from amwi_ros.model.whitening.prior import Embedding, Prior
from amwi_ros.research.pretraining.episodes import WORLDS_AT_ONCE, Episodes
from amwi_ros.research.pretraining.recording import Memories, Queries, Recording, Trials, map_tensors, record

torch.serialization.add_safe_globals([Recording, Memories, Queries, Trials, ClassFilters])


class Round(NamedTuple):
    by_grid: list[Recording]
    trials: Trials


@dataclass(frozen=True)
class Supply:
    episodes: Episodes
    embedding: Embedding
    prior: Prior
    worlds: int  # in each round, at about 16 MB each
    workers: int  # that compose worlds
    folder: Path | None  # keeps recordings, where making them again would take long

    def rounds(self, first: int, end: int) -> Iterator[Round]:
        count = max(1, self.worlds // WORLDS_AT_ONCE)
        recordings = self.recordings(range(first * count, end * count))
        for _ in range(first, end):
            by_grid = defaultdict[torch.Size, list[Recording]](list)
            torch.set_float32_matmul_precision("highest")  # the solves must give what the product's do
            for _ in tqdm(range(count), "recording", leave=False, disable=None):
                by_grid[(recording := next(recordings)).queries.fine.shape].append(recording)
            torch.set_float32_matmul_precision("high" if self.prior.centres.is_cuda else "highest")
            whole = [map_tensors(joined, *by_grid.pop(grid)) for grid in list(by_grid)]
            yield Round(whole, map_tensors(joined, *(one.trials for one in whole)))

    def recordings(self, numbers: range) -> Iterator[Recording]:
        """Yield those batches of worlds. Each is seeded by its number."""
        device = self.prior.centres.device
        paths = {number: self.folder and self.folder / f"{number}.pt" for number in numbers}
        kept = {number: path for number, path in paths.items() if path and path.exists()}
        wanted = [range(n * WORLDS_AT_ONCE, (n + 1) * WORLDS_AT_ONCE) for n in numbers if n not in kept]
        options = {"num_workers": self.workers, "worker_init_fn": _one_thread, "pin_memory": device.type == "cuda"}
        if self.workers:  # they compose the next round while this one is trained on
            options["prefetch_factor"] = -(-self.worlds // WORLDS_AT_ONCE // self.workers)
        batches = iter(DataLoader(self.episodes, batch_sampler=list(map(list, wanted)), **options))  # type: ignore[arg-type]
        for number, path in paths.items():
            if number in kept:
                yield torch.load(kept[number], device, mmap=True)
                continue
            torch.manual_seed(number)
            batch = map_tensors(lambda part: part.to(device, non_blocking=True), next(batches))
            recording = record(batch, self.embedding, self.prior)
            if path:
                save(recording, path)
            yield recording


def save(content: object, path: Path) -> None:
    """A run that is stopped leaves no half of a file."""
    path.parent.mkdir(exist_ok=True)
    torch.save(content, partial := path.with_suffix(".partial"))
    partial.replace(path)


def joined(*parts: torch.Tensor) -> torch.Tensor:
    return torch.cat(parts)


def _one_thread(_: int) -> None:
    cv2.setNumThreads(0)
