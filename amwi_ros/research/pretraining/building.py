"""The steps of `amwi pretrain`. Each is skipped where its files exist, so a run that was stopped goes on."""

from __future__ import annotations

import hashlib
import shutil
from dataclasses import replace
from pathlib import Path

import msgspec
import safetensors.torch
import torch

from amwi_ros.model.backbones import load_backbone
from amwi_ros.model.presets import DINOV2_SMALL, PRESETS, VGG16
from amwi_ros.model.whitening.pretrained_files import NETWORKS, PRIOR, embedding_file, read_space, read_tensors
from amwi_ros.research.pretraining.coco import Split
from amwi_ros.research.pretraining.corpus import Corpus
from amwi_ros.research.pretraining.episodes import Episodes
from amwi_ros.research.pretraining.fitting import Schedule, fit
from amwi_ros.research.pretraining.gathering import Pictures, adapt, gather_kinds, gather_space
from amwi_ros.research.pretraining.labelling import label_photos
from amwi_ros.research.pretraining.supply import Supply
from amwi_ros.runtime.processor import given_cores

RECORD, SPACE = "photos.json", "space"
ADAPTING_PHOTOS = 60


class Recipe(msgspec.Struct, frozen=True):
    seed: int
    generic: int  # photos, the last of the split, that make the prior and no world
    regions: int  # photos in which SAM looks for unnamed regions
    rounds: int
    worlds: int  # in each round
    steps: int
    batch: int


def supply_for(split: Split, work: Path, device: torch.device, recipe: Recipe) -> Supply:
    """Gather the embedding and the prior, and label the photos."""
    labels, kinds, on_gpu = work / "labels", work / "kinds.safetensors", device.type == "cuda"
    workers = given_cores() - 1 if on_gpu else 0  # on a CPU, the network keeps every core busy
    (space := work / SPACE).mkdir(parents=True, exist_ok=True)
    # Were the prior to hold the things that the worlds show, those would seem more generic than a robot's own.
    shown, generic = split.images[: -recipe.generic], split.images[-recipe.generic :]
    if not shown:
        raise ValueError(f"the split has {len(generic)} photos, and the prior alone takes {recipe.generic}")
    if not (space / PRIOR).exists():
        gathered = gather_space(Pictures(generic, None, recipe.seed), device, workers)
        for tensors, name in zip(gathered, (embedding_file(DINOV2_SMALL), PRIOR), strict=True):
            _save(tensors, space / name)
    embedding, prior = read_space(space, DINOV2_SMALL, device)
    label_photos(shown, labels, device, workers, recipe.regions)
    if not kinds.exists():
        _save(gather_kinds(Pictures(shown[: recipe.regions], labels, recipe.seed), embedding, workers), kinds)
    corpus = Corpus(shown, split.categories, labels, read_tensors(kinds, torch.device("cpu")))
    folder = None if on_gpu else work / "recordings"
    return Supply(Episodes(corpus, recipe.seed), embedding, prior, recipe.worlds, workers, folder)


def pretrain(split: Split, out: Path, work: Path, device: torch.device, recipe: Recipe) -> None:
    """Write the files that ship into `out`. What leads up to them goes into `work`, apart for each choice of photos."""
    photos = [one.id for one in split.images]
    work = work / hashlib.sha256(repr((photos, recipe.seed, recipe.generic, recipe.regions)).encode()).hexdigest()[:12]
    out.mkdir(parents=True, exist_ok=True)
    supply = supply_for(split, work, device, recipe)
    if not (path := work / SPACE / embedding_file(VGG16)).exists():
        backbone = load_backbone(replace(PRESETS["paper"], patches=1728), str(device))
        _save(adapt(Pictures(split.images, None, recipe.seed), backbone, supply.embedding, ADAPTING_PHOTOS), path)
    schedule = Schedule(recipe.rounds, recipe.steps, recipe.batch)
    torch.set_flush_denormal(True)  # gradients through softmax are full of them
    networks = fit(supply, schedule, recipe.seed, work / "-".join(map(str, (recipe.worlds, *schedule))))
    shutil.copytree(work / SPACE, out, dirs_exist_ok=True)
    _save(networks.state_dict(), out / NETWORKS, torch.float32)
    (out / RECORD).write_bytes(msgspec.json.encode({"recipe": recipe, "photos": photos}))


def _save(tensors: dict[str, torch.Tensor], path: Path, precision: torch.dtype = torch.float16) -> None:
    stored = {
        name: one.to("cpu", precision if one.dim() > 1 else torch.float32).contiguous() for name, one in tensors.items()
    }
    safetensors.torch.save_file(stored, partial := path.with_suffix(".partial"))
    partial.replace(path)
