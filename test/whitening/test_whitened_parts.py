"""The whitened rule's arithmetic, against slow and plain ways of working it out."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional

from amwi_ros.model.interfaces import BACKGROUND, OTHER, UNLABELLED, Example, Features
from amwi_ros.model.painting import DEPENDENCE, paint
from amwi_ros.model.pooling import cell_shares
from amwi_ros.model.prediction import Instance, Outline
from amwi_ros.model.presets import PRESETS
from amwi_ros.model.views import window_on
from amwi_ros.model.whitening.exemplars import MODES, modes_of
from amwi_ros.model.whitening.filters import NEAREST, RIDGES, Taught, solve_classes
from amwi_ros.model.whitening.imprinting import ABSENT, INSIDE, OUTSIDE, imprint
from amwi_ros.model.whitening.moments import SUMS, Moments, pool
from amwi_ros.model.whitening.pretrained_files import FOLDER, PRIOR, embedding_file, load_pretrained, read_tensors
from amwi_ros.model.whitening.prior import WIDTH
from amwi_ros.model.whitening.rule import VERSION, WhitenedRule
from amwi_ros.model.whitening.tuning import TunedWhitenedRule
from amwi_ros.model.whitening.view import View

CPU = torch.device("cpu")
PRESET = PRESETS["default"]
PRETRAINED = load_pretrained(PRESET.network, CPU)
PALETTE = torch.randn(256, 768, generator=torch.Generator().manual_seed(0)) / 20


class Palette:
    """A backbone of 4×4 cells, each of which stands for the red value at its centre, whichever way up it is seen."""

    key, device = "palette", CPU

    def __call__(self, image, patches=None):
        reds = cv2.resize(image[..., 0], (4, 4), interpolation=cv2.INTER_NEAREST_EXACT)
        return Features(torch.full((3, 56, 56), 90, dtype=torch.uint8), (PALETTE[reds.astype(int)],))


def example(seed, target, listed):
    """It is so small that its close-up is all of it."""
    return Example(
        np.dstack([np.arange(16, dtype=np.uint8).reshape(4, 4) + 16 * seed] * 3), np.array(target, np.int16), listed
    )


def diagonal(class_id):
    return np.where(np.eye(4), class_id, OTHER)


def test_filters_are_those_of_least_squares_on_the_patches_themselves():
    prior, ridge, on = PRETRAINED.prior, RIDGES[0], np.eye(4, dtype=bool).ravel()
    view = View.of_features([Palette()(example(1, diagonal(3), (3,)).image)], PRETRAINED.embedding)
    inside, outside = (Moments.of(pool(view, torch.tensor(side / side.sum())[None].float())) for side in (on, ~on))
    nothing = Moments.of(torch.zeros(1, SUMS))
    solved = solve_classes(Taught(inside, outside, nothing, nothing, inside.mean.expand(1, MODES, 4, -1)), prior)

    patches, centres, shares = view.cells[0].numpy(), prior.centres.numpy(), prior.shares.numpy()
    order = np.argsort(-centres @ patches[on].mean(0))
    assert shares[order[:NEAREST]].sum() > ridge.pruned
    kept = order[shares[order].cumsum() >= ridge.pruned]
    groups = [
        (patches[on], 1, 1 / 4),
        (patches[~on], -1, ridge.outside / 12),
        (centres[kept], -1, ridge.generic * shares[kept, None]),
        (read_tensors(FOLDER / PRIOR, CPU)["spread"].T.numpy(), 0, ridge.generic),  # of cells about their centres
        (np.eye(WIDTH)[:-1], 0, ridge.penalty),
    ]
    rows = np.concatenate([np.sqrt(weight) * rows for rows, _, weight in groups])
    targets = np.concatenate([np.sqrt(weight) * np.full((len(rows), 1), target) for rows, target, weight in groups])
    expected = patches @ np.linalg.lstsq(rows, targets[:, 0], rcond=None)[0]
    assert patches @ solved.filters[0, 0].numpy() == pytest.approx(expected, abs=2e-3)


def test_each_mask_value_goes_to_its_side():
    target = [[1, 1, 2, 2], [OTHER] * 4, [BACKGROUND] * 4, [UNLABELLED, UNLABELLED, UNLABELLED, 1]]
    lesson = example(2, target, (BACKGROUND, 1, 2, 7))
    pooled = imprint(lesson, Palette(), PRETRAINED).sums
    patches, flat = PRETRAINED.embedding(PALETTE[32:48]), lesson.target.ravel()
    expected = {(c, INSIDE): flat == c for c in (BACKGROUND, 1, 2)}
    expected |= {(c, OUTSIDE): (flat != c) & (flat != UNLABELLED) for c in (1, 2)}
    expected[7, ABSENT] = flat != UNLABELLED
    assert pooled.keys() == expected.keys()
    for side, region in expected.items():
        weights = np.linalg.lstsq(patches.T, Moments.of(pooled[side]).mean, rcond=None)[0]
        # A correction favours the cells that are rare.
        assert weights == pytest.approx(region / region.sum(), abs=0.03 if ABSENT in side else 1e-4)


@settings(max_examples=12)
@given(st.permutations(range(5)), st.integers(0, 4))
def test_order_and_removal_leave_no_trace(order, extra):
    lessons = [example(seed % 4, diagonal(1 + seed % 2), (1, 2)) for seed in range(5)]  # one comes twice
    straight, shuffled = WhitenedRule(PRESET, Palette()), WhitenedRule(PRESET, Palette())
    mistake = example(2 * extra, diagonal(1 + extra), (1 + extra,))
    shuffled.add(mistake)
    for first, second in enumerate(order):
        straight.add(lessons[first])
        shuffled.add(lessons[second])
    shuffled.remove(mistake)
    assert straight.state().keys() == shuffled.state().keys()
    assert all(torch.equal(sums, shuffled.state()[name]) for name, sums in straight.state().items())


class Pixels:
    """A backbone whose cells are the picture's own pixels, so that any other view of it gives other cells."""

    key, device = "pixels", CPU

    def __call__(self, image, patches=None):
        pixels = torch.from_numpy(cv2.resize(image, (96, 96), interpolation=cv2.INTER_NEAREST_EXACT))
        cells = pixels.view(6, 16, 6, 16, 3).transpose(1, 2).flatten(2)
        return Features(pixels.permute(2, 0, 1), ((cells - 128.0) / 2000,))


def test_the_sums_are_those_that_memory_files_cache_under_this_version():
    """If they change, raise VERSION too, or `undo` will take from old sums what they never held."""
    random = np.random.default_rng(0)
    rule = TunedWhitenedRule(replace(PRESET, finetune_steps=1), Pixels())
    for across in (20, 45, 70, 130):
        target = np.full((150, 200), OTHER, np.int16)
        target[33 : 33 + across // 2, 47 : 47 + across], target[-20:] = 1, UNLABELLED
        rule.add(Example(random.integers(0, 256, (150, 200, 3), np.uint8), target, (1, 2)))
    state = {name: sums.flatten().numpy() for name, sums in sorted(rule.state().items()) if ":" not in name}
    assert (VERSION, len(state.pop("1/nudge"))) == (5, 5 * WIDTH)
    assert [sums @ random.normal(size=len(sums)) for sums in state.values()] == pytest.approx(
        [1.487, -1.358, -7.936], abs=0.01
    )


def test_alpha_is_the_running_average_of_the_paper_and_old_exemplars_fade():
    rule, means = WhitenedRule(replace(PRESET, alpha=0.25), Palette()), []
    for seed in range(3):
        rule.add(lesson := example(seed, diagonal(1), (1,)))
        means.append(Moments.of(imprint(lesson, Palette(), PRETRAINED).sums[1, INSIDE]).mean)
    expected = 0.5625 * means[0] + 0.1875 * means[1] + 0.25 * means[2]
    assert torch.allclose(Moments.of(rule.state()[f"1/{INSIDE}"]).mean, expected, atol=1e-6)
    early = {name for name in rule.state() if ":" in name}
    for seed in range(3, 15):
        rule.add(example(seed, diagonal(1), (1,)))
    assert len(early) == 6 and not early & rule.state().keys()


def test_a_look_that_one_lesson_shows_keeps_a_mode_among_many_of_another():
    looks = PRETRAINED.embedding(PALETTE[:2])
    lessons = torch.cat([looks[:1] + 0.1 * PRETRAINED.embedding(PALETTE[2:42]), looks[1:]])
    modes = modes_of(lessons[None, :, None].expand(-1, -1, 4, -1))[0, :, 0]
    assert (torch.cosine_similarity(modes[:, None, :-1], looks[:, :-1], dim=2).amax(0) > 0.98).all()


@given(st.integers(1, 90), st.integers(1, 90), st.integers(0, 999))
def test_painting_equals_enlarging_the_logits(height, width, seed):
    logits = 3 * torch.randn(7, 14, generator=torch.Generator().manual_seed(seed)).clamp(-2.5, 2.5)
    logits[:, :3] = -2
    enlarged = functional.interpolate(logits[None, None], (height, width), mode="bilinear")[0, 0].numpy()
    outline = Outline((0, 0, width, height), logits.numpy()).cropped()
    painted = paint([Instance(200, 0.8, outline)], np.full((7, 14), 250, np.uint8), (height, width))
    clear, inside = np.abs(enlarged) > 0.4, enlarged > 0
    assert np.array_equal(painted.mask[clear], 200 * inside[clear])
    assert np.array_equal(painted.instances > 0, painted.mask > 0)
    expected = np.where(inside, 255 * (0.8 / (1 + np.exp(-enlarged))) ** DEPENDENCE, 250)
    assert painted.confidence[clear] == pytest.approx(expected[clear], abs=20)


@given(st.integers(1, 300), st.integers(1, 300), st.data())
def test_one_pixel_keeps_its_area_on_the_grid_and_stays_in_the_close_up(height, width, data):
    region = np.zeros((height, width), bool)
    region[data.draw(st.integers(0, height - 1)), data.draw(st.integers(0, width - 1))] = True
    assert cell_shares(region, torch.empty(24, 32, 1)).mean() == pytest.approx(1 / region.size, rel=0.02)
    assert region[window_on(region)].any()


def test_a_stroke_that_adds_little_leaves_the_close_up_as_it_was():
    windows = set()
    for reach in range(120, 140):
        region = np.zeros((480, 640), bool)
        region[200:260, 300 : 300 + reach] = True
        windows.add(str(window_on(region)))
    assert len(windows) <= 3


@given(st.integers(0, 380), st.integers(0, 300), st.integers(20, 100), st.integers(20, 200))
def test_the_close_up_holds_all_of_the_largest_object_and_not_a_far_speck(top, left, down, across):
    region = np.zeros((480, 1000), bool)
    region[top : top + down, left : left + across] = region[:5, -5:] = True
    assert region[window_on(region)].sum() == down * across


def test_every_preset_has_an_embedding():
    assert all((FOLDER / embedding_file(preset.network)).exists() for preset in PRESETS.values())
