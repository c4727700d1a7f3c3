"""Trains the judge on recorded trials. It is small, so it is done apart, in seconds."""

import torch

from amwi_ros.model.whitening.judge import EXACT, KIND, Judge
from amwi_ros.research.pretraining.losses import entropy
from amwi_ros.research.pretraining.recording import Trials
from amwi_ros.research.pretraining.world import DOUBTFUL, NEGATIVE, POSITIVE

STEPS, BATCH, RATE = 3000, 512, 4e-3
NOISE = 1.0  # on every input: real objects differ from pasted ones, so no fine detail may be relied on
LOOK_ALIKES = 2.0  # their weight


def fit_judge(judge: Judge, trials: Trials) -> None:
    optimiser = torch.optim.AdamW(judge.parameters(), weight_decay=0.1)
    alike = (trials.labels[:, KIND] != NEGATIVE) & (trials.labels[:, EXACT] == NEGATIVE)
    weights = (trials.labels != DOUBTFUL) * torch.where(alike, LOOK_ALIKES, 1)[:, None]
    for step in range(STEPS):
        chosen = torch.randint(len(weights), (BATCH,), device=weights.device)
        comparisons, descriptions = trials.comparisons[chosen], trials.descriptions[chosen]
        comparisons += NOISE * torch.randn_like(comparisons[:, :1])
        logits = judge(comparisons, descriptions + NOISE * torch.randn_like(descriptions))
        optimiser.zero_grad()
        entropy(logits, trials.labels[chosen] == POSITIVE, weights[chosen]).backward()
        optimiser.param_groups[0]["lr"] = RATE * (1 - step / STEPS)
        optimiser.step()
