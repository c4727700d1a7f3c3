"""`amwi pretrain`, in small."""

import json

import msgspec
import numpy as np
import pytest
import safetensors.torch
import torch
from pycocotools.coco import COCO

from amwi_ros.formats.image_files import read_mask, write_image
from amwi_ros.model.presets import DINOV2_SMALL
from amwi_ros.model.whitening.pretrained_files import FOLDER, read_space
from amwi_ros.research.pretraining import coco, episodes, fitting, judging, labelling, recording, supply
from amwi_ros.research.pretraining.corpus import Corpus
from amwi_ros.research.pretraining.episodes import DRILLS, GENERAL, ONE_SHOT
from amwi_ros.research.pretraining.world import CLASSES, POSITIVE

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def root(data, tmp_path_factory):
    """COCO's official layout."""
    root = tmp_path_factory.mktemp("coco")
    (root / "annotations").mkdir()
    (root / "annotations/instances_train2017.json").symlink_to(data / "coco/instances_train2017.json")
    (root / "train2017").symlink_to(data / "coco/images")
    return root


@pytest.fixture(scope="module")
def truth(root):
    return COCO(root / "annotations/instances_train2017.json")


@pytest.fixture(scope="module")
def corpus(root, truth):
    """COCO's own masks stand in for SAM's, and each photo's top third for a region."""
    split, folder = coco.read_split(root, "train2017"), root / "labels"
    folder.mkdir()
    del split.images[40:]
    for photo in split.images:
        labels = np.zeros([truth.imgs[photo.id][side] for side in ("height", "width")], np.uint8)
        kept = [one for one in truth.imgToAnns[photo.id] if one["category_id"] in {c.id for c in split.categories}]
        labels[: len(labels) // 3] = 1
        for value, annotation in enumerate(kept, 2):
            labels[truth.annToMask(annotation) > 0] = value
        categories = [0, *(one["category_id"] for one in kept)]
        regions = [labelling.measure(labels == value, one, True) for value, one in enumerate(categories, 1)]
        picture, listing = labelling.label_files(folder, photo)
        write_image(picture, labels)
        listing.write_bytes(msgspec.json.encode(regions))
    kinds = (torch.arange(40.0) % 8)[:, None].expand(-1, 128)
    return Corpus(
        split.images,
        split.categories,
        folder,
        {"kinds": kinds, "likeness": torch.ones(40, 128), "between": torch.eye(8)},
    )


def test_no_label_of_a_scored_class_is_read(root, truth):
    split = coco.read_split(root, "train2017")
    read = {truth.cats[one.category_id]["name"] for photo in split.images for one in photo.annotations}
    assert len(read) > 40 and not read & coco.VOC_CLASSES
    # A name spelt as VOC spells it would let that class through.
    assert len(coco.VOC_CLASSES & {category["name"] for category in truth.cats.values()}) == 20


def test_a_photos_boxes_become_its_true_masks(root, truth, tmp_path):
    def largest(photo):
        return max((one for one in photo.annotations), key=lambda one: one.bbox[2] * one.bbox[3], default=None)

    photo = next(
        one
        for one in coco.read_split(root, "train2017").images
        if len(one.annotations) == 1 and min(largest(one).bbox[2:]) > 150
    )
    photo.annotations[0].segmentation = []
    labelling.label_photo(photo, True, tmp_path, CPU)
    picture, listing = labelling.label_files(tmp_path, photo)
    first, *unnamed = msgspec.json.decode(listing.read_bytes(), type=list[labelling.Region])
    annotation = next(one for one in truth.imgToAnns[photo.id] if one["category_id"] == first.category)
    found, true = read_mask(picture) == 1, truth.annToMask(annotation) > 0
    assert (found & true).sum() / (found | true).sum() > 0.75
    assert unnamed and not any(region.category for region in unnamed)


@pytest.mark.parametrize(("mix", "draw"), [(mix, one) for mix in (GENERAL, DRILLS, ONE_SHOT) for one in mix.worlds])
def test_every_world_marks_each_class_and_shows_some_again(corpus, mix, draw):
    random = np.random.default_rng(0)
    episode = episodes.Episodes(corpus, 0).lay_out(draw(corpus, (433, 577), random), (15, 20), mix.corrections, random)
    assert episode.lessons.classes[:CLASSES].tolist() == list(range(CLASSES))
    assert (episode.lessons.shares[:, 0].sum((1, 2)) > 0).all()
    frames = zip(episode.queries.verdicts, episode.queries.instances, strict=True)
    assert sum((verdicts[:, instances] == POSITIVE).any() for verdicts, instances in frames) >= 7


def test_a_run_that_was_stopped_ends_as_one_that_was_not(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(supply, "WORLDS_AT_ONCE", 1)
    monkeypatch.setattr(fitting, "STEPS_A_CHECKPOINT", 1)
    monkeypatch.setattr(judging, "STEPS", 3)
    # A small stand-in for the network, which would take a minute.
    mixing = torch.randn(3 * 14 * 14, 768, generator=torch.Generator().manual_seed(0)) / 50_000

    def encode(pixels):
        return (pixels.unfold(1, 14, 14).unfold(2, 14, 14).flatten(3) - 128.0) @ mixing

    monkeypatch.setattr(recording, "encode", encode)
    space = read_space(FOLDER, DINOV2_SMALL, CPU)
    monkeypatch.setattr(episodes, "GRIDS", [(9, 12)])
    worlds = supply.Supply(episodes.Episodes(corpus, 1), *space, 1, 0, tmp_path / "recordings")
    given = worlds, fitting.Schedule(2, 3, 2), 1
    whole = fitting.fit(*given, tmp_path / "whole").state_dict()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting.logger, "info", lambda _, number, __: number == 5 and _interrupt())
        fitting.fit(*given, tmp_path / "stopped")
    resumed = fitting.fit(*given, tmp_path / "stopped").state_dict()
    assert all(torch.equal(whole[name], resumed[name]) and whole[name].isfinite().all() for name in whole)
    assert whole.keys() == safetensors.torch.load_file(FOLDER / "networks.safetensors").keys()


def _interrupt():
    raise KeyboardInterrupt


def test_what_ships_is_small_and_lists_its_photos():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 8e6
    assert len(set(json.loads((FOLDER / "photos.json").read_text())["photos"])) > 500
