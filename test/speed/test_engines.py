"""Every engine gives timm's features."""

import logging
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch.nn import functional

from amwi_ros import Segmenter
from amwi_ros.benchmark.workload import frame, lesson
from amwi_ros.formats.image_files import read_image
from amwi_ros.model.backbones import load_backbone
from amwi_ros.model.presets import DINOV2_SMALL, PRESETS
from amwi_ros.runtime import compiled, openvino_program, quantising
from amwi_ros.runtime.eager import Encoder
from amwi_ros.runtime.folding import folded_weights
from amwi_ros.runtime.graph import Layout
from amwi_ros.runtime.grid import ASPECTS, PATCH, grid_for, resize
from amwi_ros.runtime.int8_cache import int8_weights
from amwi_ros.runtime.processor import has_avx2, has_vnni
from amwi_ros.runtime.weights import pretrained

CPU = torch.device("cpu")
FAST = PRESETS["fast"]
with_avx2 = pytest.mark.skipif(not has_avx2(), reason="int8 is the default only with AVX2")


def cosine(one, other):
    return float(torch.cosine_similarity(one.cpu(), other.cpu(), dim=2).mean())


def test_eager_features_are_timms_own(fp32, photo):
    features = fp32(photo)
    network = pretrained(DINOV2_SMALL, dynamic_img_size=True)
    mean, deviation = (torch.tensor(network.pretrained_cfg[name]).view(3, 1, 1) for name in ("mean", "std"))
    planes = (features.pixels / 255 - mean) / deviation
    layers = network.forward_intermediates(planes[None], 2, norm=True, intermediates_only=True)
    expected = torch.cat([functional.normalize(layer[0], dim=0) for layer in layers]).permute(1, 2, 0)
    torch.testing.assert_close(features.maps[0], expected, atol=1e-4, rtol=0)


def test_the_openvino_graph_is_the_same_network(fp32, photo):
    features = fp32(photo)
    cells = openvino_program.Program(folded_weights(DINOV2_SMALL), "f32", 2)(features.pixels.permute(1, 2, 0).numpy())
    torch.testing.assert_close(cells, features.maps[0], atol=2e-4, rtol=0)


@pytest.mark.parametrize("crop", [np.s_[:, :], np.s_[:, :315], np.s_[:315], np.s_[::-1, :420]], ids=str)
def test_the_default_engine_is_close_to_fp32_at_every_aspect(tuned, fp32, photo, crop):
    got, expected = tuned(photo[crop]), fp32(photo[crop])
    assert torch.equal(got.pixels, expected.pixels)
    assert got.maps[0].dtype == torch.float32
    assert cosine(got.maps[0], expected.maps[0]) > 0.985
    lengths = got.maps[0].unflatten(2, (2, -1)).norm(dim=3)
    torch.testing.assert_close(lengths, torch.ones_like(lengths))


def test_the_default_engine_is_close_to_fp32_on_scenes_unlike_its_calibration(tuned, fp32, data):
    images = [read_image(path) for path in sorted((data / "coco").rglob("*.jpg"))[20:26]]
    assert np.mean([cosine(tuned(image).maps[0], fp32(image).maps[0]) for image in images]) > 0.99


@with_avx2
def test_int8_is_close_on_processors_without_bf16(fp32, photo):
    features = fp32(photo)
    cells = openvino_program.Program(int8_weights(DINOV2_SMALL, 2), "f32", 2)(features.pixels.permute(1, 2, 0).numpy())
    assert cosine(cells, features.maps[0]) > 0.98


@with_avx2
def test_without_vnni_no_pair_of_weights_can_overflow_sixteen_bits(monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "avx2")
    assert not has_vnni()
    weight = np.random.default_rng(0).normal(size=(64, 384)).astype(np.float32)
    tensors, ones = {"a.weight": weight, "a.bias": np.zeros(64)}, np.ones(384, np.float32)
    levels = quantising._linear(tensors, "a", ones, ones, ones, vnni=False)["a.weight"].astype(int)
    assert 120 < np.abs(levels[:, ::2] + levels[:, 1::2]).max() <= 32767 // 255


def test_refreshing_some_patches_gives_what_the_whole_network_would(fp32, photo):
    program = compiled.CompiledEngine(DINOV2_SMALL, "auto", 2).program
    before, after = resize(photo, 8 * PATCH, 10 * PATCH), resize(photo, 8 * PATCH, 10 * PATCH)
    after[: 2 * PATCH] = resize(photo[::-1], 2 * PATCH, 10 * PATCH)
    tokens, expected = program.tokens(before), program(after)
    assert cosine(tokens.cells.view(8, 10, -1)[:2], expected[:2]) < 0.8
    untouched = tokens.cells[20:].clone()
    program.refresh(tokens, after, np.arange(20), 60)
    assert cosine(tokens.cells.view(8, 10, -1)[:2], expected[:2]) > 0.9 and torch.equal(tokens.cells[20:], untouched)
    for turn in range(1, 9):
        program.refresh(tokens, after, np.roll(np.arange(80), -20 * turn)[:20], 60)
    assert cosine(tokens.cells.view(8, 10, -1), expected) > 0.98


def test_half_precision_is_close_to_fp32(photo):
    """The GPU's arithmetic, on the CPU."""
    pixels = torch.from_numpy(resize(photo, 5 * PATCH, 7 * PATCH))
    encoders = [Encoder(DINOV2_SMALL, CPU, precision) for precision in (torch.float16, torch.float32)]
    assert cosine(*(encoder(pixels, encoder.positions(*pixels.shape[:2])) for encoder in encoders)) > 0.9995


def test_seven_aspects_share_a_few_graphs():
    tensors, patches = folded_weights(DINOV2_SMALL), PRESETS["default"].patches
    grids = [grid_for(1000, round(1000 * aspect), patches) for aspect in ASPECTS]
    assert len({Layout(tensors, rows * PATCH, columns * PATCH).counts for rows, columns in grids}) <= 4


def test_threads_get_their_own_results(tuned, photo):
    images = [photo, photo[::-1], photo[:, :315], photo[:315]]
    expected = [tuned(image).maps[0].clone() for image in images]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(tuned, images * 3))
    assert all(torch.equal(result.maps[0], cells) for result, cells in zip(results, expected * 3, strict=True))


def test_pixels_are_not_the_callers_buffer(tuned, photo):
    image = np.ascontiguousarray(tuned(photo).pixels.permute(1, 2, 0).numpy())  # needs no resizing
    assert not np.shares_memory(tuned(image).pixels.numpy(), image)


def test_keys_tell_engines_and_sizes_apart(tuned, fp32):
    assert len({tuned.key, fp32.key, load_backbone(PRESETS["default"], "cpu").key}) == 3


def test_a_processor_without_avx2_takes_floating_point(monkeypatch):
    monkeypatch.setattr(compiled, "has_avx2", lambda: False)
    assert "-float-" in compiled.CompiledEngine(DINOV2_SMALL, "auto", 1).key


@with_avx2
@pytest.mark.parametrize(("agreement", "arithmetic"), [(0.995, "int8"), (0.9, "float"), (np.nan, "float")])
def test_int8_is_taken_only_where_it_is_exact(monkeypatch, caplog, agreement, arithmetic):
    monkeypatch.setattr(compiled, "int8_weights", lambda *_: {"agreement": np.float32([agreement])})
    with caplog.at_level(logging.WARNING):
        assert f"-{arithmetic}" in compiled.CompiledEngine(DINOV2_SMALL, "auto", 1).key
    assert ("inexact" in caplog.text) == (arithmetic == "float")


def test_what_one_engine_was_taught_another_segments(tmp_path):
    image, mask, labels = lesson(3)
    with Segmenter(tmp_path / "memory", "fast", "cpu", engine="eager") as segmenter:
        segmenter.teach(image, mask, labels)
        expected = segmenter.segment(frame()).mask
    with Segmenter(tmp_path / "memory", "fast", "cpu") as segmenter:
        got = segmenter.segment(frame()).mask
    assert (got & expected).sum() / (got | expected).sum() > 0.9


@pytest.mark.parametrize(
    ("preset", "options", "cause"),
    [
        ("fast", {"device": "gpu"}, "unknown device 'gpu'"),
        ("fast", {"device": "cuda:x"}, "unknown device"),
        ("fast", {"device": "cuda:999"}, "'cuda:999' was asked for"),
        ("fast", {"engine": "tensorrt"}, "unknown engine"),
        ("fast", {"threads": 0}, "threads must be"),
        ("fast", {"threads": 1.5}, "threads must be"),
        ("paper", {"engine": "int8"}, "runs DINOv2"),
    ],
)
def test_wrong_settings_are_refused_by_name(preset, options, cause):
    with pytest.raises(ValueError, match=cause):
        load_backbone(PRESETS[preset], **options)


def test_the_gpu_gives_the_cpus_features(cuda, fp32, photo):
    backbone = load_backbone(FAST, cuda)
    images = [photo, photo[::-1], photo[:, :315]] * 2
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(backbone, images))
    for image, result in zip(images, results, strict=True):
        assert result.pixels.is_cuda and result.maps[0].is_cuda
        assert cosine(result.maps[0], fp32(image).maps[0]) > 0.995


def test_the_gpus_masks_agree_with_the_cpus(cuda, tmp_path):
    with Segmenter(tmp_path / "memory", device=cuda) as segmenter:
        segmenter.teach(*lesson(3))
        expected = segmenter.segment(frame()).mask
    with Segmenter(tmp_path / "memory", device="cpu") as segmenter:
        assert expected.any() and (segmenter.segment(frame()).mask == expected).mean() >= 0.99
