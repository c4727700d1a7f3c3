"""Trains the networks, round after round: record some worlds, then take steps on those recordings."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import NamedTuple

import torch
from torch import nn
from tqdm import tqdm

from amwi_ros.model.whitening.evidence import FilterBank
from amwi_ros.model.whitening.network import Networks
from amwi_ros.model.whitening.prior import Prior
from amwi_ros.model.whitening.view import take
from amwi_ros.research.pretraining.judging import fit_judge
from amwi_ros.research.pretraining.losses import Losses, frame_losses
from amwi_ros.research.pretraining.muon import Muon
from amwi_ros.research.pretraining.recording import COMPANIES, Memories, Queries, Trials, map_tensors
from amwi_ros.research.pretraining.supply import Round, Supply, joined, save
from amwi_ros.research.pretraining.world import CLASSES, DRAWS

logger = logging.getLogger(__name__)

CLOSE_UPS, ALONE = 0.12, 0.55  # of the steps
SHOWN, HARD, HARDNESS = 0.55, 0.65, 12  # a lone class is one that is shown, any, or the most like of the absent
MATRIX_RATE, RATE, WARM_UP = 9e-3, 5e-3, 50  # the rates are for a batch of 144, and fall as its fourth root
STEPS_A_CHECKPOINT = 100


class Schedule(NamedTuple):
    rounds: int
    steps: int  # in each round
    batch: int  # pictures in a step, at the default grid and with one class each


def fit(supply: Supply, schedule: Schedule, seed: int, folder: Path) -> Networks:
    """Train, going on from the checkpoint in `folder` if there is one."""
    device, total = supply.prior.centres.device, schedule.rounds * schedule.steps
    torch.manual_seed(seed)
    networks = Networks().to(device)
    optimisers = _optimisers(networks)
    parts: list[nn.Module | torch.optim.Optimizer] = [networks, *optimisers]
    done, seen = 0, list[Losses]()
    if (checkpoint := folder / "checkpoint.pt").exists():
        done, *states = torch.load(checkpoint, device)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    rounds = supply.rounds(done // schedule.steps, schedule.rounds)
    for step in tqdm(range(done, total), "training", disable=None):
        if step == done or step % schedule.steps == 0:
            recorded = next(rounds)
            save(recorded.trials, folder / f"trials-{step // schedule.steps}.pt")
        torch.manual_seed(seed << 32 | step)
        losses = _losses(networks, recorded, supply.prior, schedule.batch)
        seen.append(_step(networks, optimisers, losses, _share(step, total) * (schedule.batch / 144) ** 0.25))
        if (step + 1) % STEPS_A_CHECKPOINT == 0:
            means = [f"{name} {torch.stack([one[name] for one in seen]).mean():.3f}" for name in seen[0]]
            logger.info("step %d: %s", step + 1, ", ".join(means))
            seen.clear()
            save([step + 1, *(part.state_dict() for part in parts)], checkpoint)
    trials: list[Trials] = [torch.load(folder / f"trials-{number}.pt", device) for number in range(schedule.rounds)]
    torch.manual_seed(seed)
    fit_judge(networks.judge, map_tensors(joined, *trials))
    return networks


def _share(step: int, steps: int) -> float:
    """Of the learning rates: they rise, hold, and fall to nothing."""
    return min((step + 1) / WARM_UP, 1, (1 - step / steps) / 0.7)


def _optimisers(networks: Networks) -> list[torch.optim.Optimizer]:
    matrices = [one.weight for one in networks.modules() if isinstance(one, nn.Linear) and min(one.weight.shape) >= 32]
    rest = [one for one in networks.parameters() if all(one is not matrix for matrix in matrices)]
    return [Muon(matrices, MATRIX_RATE), torch.optim.AdamW(rest, RATE, (0.9, 0.98), weight_decay=0.0)]


def _losses(networks: Networks, recorded: Round, prior: Prior, size: int) -> Losses:
    worlds = torch.tensor([float(len(one.queries.usable)) for one in recorded.by_grid])
    recording = recorded.by_grid[int(torch.multinomial(worlds, 1))]
    queries = recording.close_ups if torch.rand(()) < CLOSE_UPS else recording.queries
    batch = _batch(queries, recording.memories, bool(torch.rand(()) < ALONE), size)
    return frame_losses(networks, *batch, prior)


def _step(networks: Networks, optimisers: list[torch.optim.Optimizer], losses: Losses, share: float) -> Losses:
    networks.zero_grad()
    torch.stack(list(losses.values())).sum().backward()
    if not nn.utils.clip_grad_norm_(networks.parameters(), 2.0).isfinite():
        logger.warning("a step was skipped, since its gradient was not finite")
        networks.zero_grad()
    for optimiser, rate in zip(optimisers, (MATRIX_RATE, RATE), strict=True):
        optimiser.param_groups[0]["lr"] = rate * share
        optimiser.step()
    return {name: loss.detach() for name, loss in losses.items()}


def _batch(queries: Queries, memories: Memories, alone: bool, size: int) -> tuple[Queries, FilterBank]:
    """Draw pictures, each with a memory: of one class, which it may or may not show, or of several."""
    count, device = max(1, size * 768 // max(queries.cells.shape[2], 400) // (2 - alone)), queries.cells.device
    worlds, pictures = (torch.randint(length, (count,), device=device) for length in queries.usable.shape)
    batch: Queries = map_tensors(lambda part: part[worlds, pictures], queries)
    draws, aim = torch.randint_like(worlds, DRAWS), torch.rand(count, device=device)
    if not alone:
        return batch, memories.bank(worlds, draws, torch.randint_like(worlds, CLASSES, COMPANIES))
    # An absent class teaches little, unless something in the picture is like it.
    likeness = (memories.own.prototypes[worlds, draws, :, 0] @ batch.cells.float().mT).amax(2)
    hardness = HARDNESS * (likeness - 2 * batch.shown) * (aim > HARD)[:, None]
    chances = torch.rand_like(likeness) + batch.shown * (aim < SHOWN)[:, None] + hardness
    chosen = chances.argmax(1, keepdim=True)
    own, joint, active = memories.bank(worlds, draws, chosen[:, 0])
    own, active = map_tensors(lambda part: take(part, chosen), own), take(active, chosen)
    joint = torch.cat([take(joint, chosen), joint[:, -1:]], 1)
    return batch._replace(verdicts=take(batch.verdicts, chosen)), FilterBank(own, joint, active)
