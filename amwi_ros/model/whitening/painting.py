"""From fine scores to a full-size mask and confidence, at little cost for each pixel."""

import math

import torch
from torch.nn import functional

# The log odds that the winner is right, for each unit of its lead. These four are fitted on the development split.
CLASS_ODDS, BACKGROUND_ODDS = 0.69, 0.77
CROWDING, NOVELTY_CROWDING = 0.59, 0.44
SUREST = 7.0  # the background's lead where no class comes near


def doubt_among(novelties: torch.Tensor) -> torch.Tensor:
    """Return what the log odds of the classes in sight lose: clutter misleads, the more so after few lessons."""
    return math.log(len(novelties)) * (CROWDING + NOVELTY_CROWDING * novelties.mean())


def paint(
    logits: torch.Tensor, ids: torch.Tensor, size: tuple[int, int], doubt: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Turn classes×h×w logits against the background into uint8 ids and confidences of `size`.

    The mask is that of enlarging every class's logits bilinearly, but only the pixels on an edge are worked out.
    """
    logits, ids = functional.pad(logits, (0, 0, 0, 0, 1, 0)), functional.pad(ids, (1, 0))
    best, winners = _winners(logits, ids)
    # The winner is pushed far down by arithmetic, which a CPU does several times faster than choosing.
    runner_up = logits.add((logits - best).sign_().add_(1), alpha=-1e4).amax(0)
    lead = best - runner_up.clamp_(min=-SUREST)
    odds = torch.where(winners > 0, CLASS_ODDS * lead - doubt, BACKGROUND_ODDS * lead)
    # Where each full-size row and column lies on the fine grid, from 0 to 1.
    down, across = ((torch.arange(length, device=logits.device) + 0.5) / length for length in size)
    rows, columns = down * logits.shape[1], across * logits.shape[2]
    mask, confidence = (_gather(plane, rows, columns) for plane in (winners, _byte(odds)))
    edge_rows, edge_columns = _gather(_disputed(winners), rows + 0.5, columns + 0.5).nonzero().T
    places = 2 * torch.stack([across[edge_columns], down[edge_rows]], 1) - 1
    exact = functional.grid_sample(logits[None], places[None, None], padding_mode="border", align_corners=False)[0]
    mask[edge_rows, edge_columns] = _winners(exact, ids)[1][0]
    return mask, confidence


def paint_background(size: tuple[int, int], device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """What `paint` gives when every class is far behind."""
    confidence = _byte(torch.tensor(BACKGROUND_ODDS * SUREST)).item()
    return torch.zeros(size, dtype=torch.uint8, device=device), torch.full(
        size, confidence, dtype=torch.uint8, device=device
    )


def _winners(logits: torch.Tensor, ids: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    best = logits.amax(0)  # with the next line, several times faster on a CPU than argmax
    return best, ((logits == best) * ids[:, None, None]).amax(0)


def _disputed(winners: torch.Tensor) -> torch.Tensor:
    """For each gap between four fine pixels, and along the border, whether they disagree."""
    padded = torch.cat([winners[:1], winners, winners[-1:]])
    padded = torch.cat([padded[:, :1], padded, padded[:, -1:]], 1)
    corner = padded[:-1, :-1]
    return (corner != padded[1:, :-1]) | (corner != padded[:-1, 1:]) | (corner != padded[1:, 1:])


def _gather(plane: torch.Tensor, rows: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
    # Columns first, on the small plane. The rows are then plain copies.
    return plane.gather(1, columns.long().expand(len(plane), -1)).index_select(0, rows.long())


def _byte(odds: torch.Tensor) -> torch.Tensor:
    return (255 * odds.sigmoid()).round().byte()
