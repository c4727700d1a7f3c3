"""Short runs of every protocol, on real weights and real images."""

import shutil

import numpy as np
import pytest

from amwi_ros import Segmenter
from amwi_ros.cli.main import main
from amwi_ros.formats.image_files import read_image, read_mask, write_image
from amwi_ros.research.evaluation import instances, ipascal, pascal5i
from amwi_ros.research.evaluation.ipascal_stream import Stream
from amwi_ros.research.evaluation.trial import Trial
from amwi_ros.research.evaluation.voc import Voc


@pytest.fixture(scope="module")
def table(data, tmp_path_factory):
    """The first four views of LINEMOD-Occluded, with the can and the driller marked."""
    folder = tmp_path_factory.mktemp("table")
    for part in ("images", "masks"):
        (folder / part).mkdir()
    shutil.copy(data / "lmo/class_names.txt", folder)
    for path in sorted((data / "lmo/masks").iterdir())[:4]:
        shutil.copy(data / f"lmo/images/{path.stem}.jpg", folder / "images")
        write_image(folder / "masks" / path.name, read_mask(path) * np.isin(read_mask(path), [2, 4, 255]))
    return folder


def test_pascal5i_scores_what_the_segmenter_finds(amwi_eval, voc_folder):
    report, out = amwi_eval("pascal5i", voc_folder, "--folds 1 --episodes 5 --shots 1 2")
    voc = Voc(voc_folder)
    episodes = pascal5i.draw_episodes(voc.holding(voc.val, [8]), 1, 1, 1, Trial().random(1, 8))
    (((support,), (query,)),) = episodes.items()
    segmenter = Segmenter(preset="fast")
    segmenter.teach(voc.image(support), voc.mask(support) * np.isin(voc.mask(support), [8, 255]), {8: "cat"})
    known = voc.mask(query) != 255
    found, true = segmenter.segment(voc.image(query)).mask[known] == 1, voc.mask(query)[known] == 8
    assert report["iou"]["cat"] == pytest.approx(100 * (found & true).sum() / (found | true).sum(), abs=0.1)
    assert report["miou"] == report["by_shots"]["1"]["miou"] == pytest.approx(np.mean([*report["iou"].values()]), 1e-3)
    assert report["by_shots"]["2"]["fb_iou"] > 50
    assert {"report.md", "miou.png", "episodes-1-shot.png", "worst-2-shot.png"} < {path.name for path in out.iterdir()}

    strokes, _ = amwi_eval("pascal5i", voc_folder, "--folds 1 --episodes 5 --strokes")
    assert 10 < strokes["miou"] != report["miou"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--shots 2", "more val images of aeroplane than 2"),
        ("--episodes 4", "at least 5"),
        ("--folds 1 1", "twice"),
        ("--preset paper --weights fold{fold}.safetensors --folds 2", "fold2.safetensors"),
    ],
)
def test_a_run_that_cannot_be_done_says_why(tiny_voc, tmp_path, capsys, options, cause):
    assert main(["eval", "pascal5i", f"--data={tiny_voc}", f"--out={tmp_path}", *options.split()]) == 1
    assert cause in capsys.readouterr().err


def test_ipascal_draws_the_comparisons(amwi_eval, tiny_voc):
    report, out = amwi_eval("ipascal", tiny_voc, "--orders 0 1 --tasks 1 --base-shots 1 --queries 1")
    assert list(report["comparisons"]) == ["naive 1", "naive 10", "alpha 0.05", "alpha 0.2", "alpha 0.5", "alpha 0.9"]
    assert all(0 <= other["paper_miou"] <= 100 and other["miou"] is None for other in report["comparisons"].values())
    assert report["miou"] == pytest.approx(np.mean([order["miou"] for order in report["orders"].values()]), abs=1e-3)
    assert (out / "paper_miou.png").is_file()


def test_an_order_scores_the_same_alone_and_after_another(tiny_voc):
    stream, trial = Stream(Voc(tiny_voc), tasks=1, base_shots=1, queries=1), Trial({"preset": "fast", "rule": "paper"})
    alone, second = (ipascal.evaluate(trial, stream, orders, "none").results["orders"][1] for orders in ([1], [0, 1]))
    assert alone == second


def test_folder_tries_as_many_lessons_as_there_are(amwi_eval, table):
    report, out = amwi_eval("folder", table, "--draws 1")
    assert (list(report["by_shots"]), report["teaching_images"]) == (["1", "2"], {"can": 2, "driller": 2})
    assert report["by_shots"]["2"]["miou"] > 10
    assert (out / "lessons.png").is_file()


def test_order_matters_to_a_running_average_and_not_by_default(amwi_eval, table):
    assert amwi_eval("order", table, "--orders 2")[0]["changed"] < 0.5
    assert amwi_eval("order", table, "--orders 3 --rule paper --alpha 0.9")[0]["changed"] > 0.5


def test_alpha_follows_a_change_of_look(amwi_eval, table):
    report, _ = amwi_eval("drift", table, "--streams 1 --frames 2 --alpha 0.6")
    assert report["look"]["with alpha"]["5"] > report["look"]["without alpha"]["5"]
    assert report["light"]["with alpha"]["5"] != report["light"]["with alpha"]["0"]


def test_video_is_the_mean_over_the_later_frames(amwi_eval, data):
    report, _ = amwi_eval("video", data / "davis", "--sequences car-shadow --every 20")
    frames = {index: read_image(data / f"davis/JPEGImages/car-shadow/{index:05}.jpg") for index in range(22)}
    masks = {index: read_mask(data / f"davis/Annotations/car-shadow/{index:05}.png") > 0 for index in frames}
    segmenter = Segmenter(preset="fast")
    segmenter.teach(frames[0], masks[0], {1: "car"})
    stream = segmenter.stream()
    found = {index: stream(frames[index], index / 24).mask == 1 for index in range(1, 22)}
    ious = [100 * (found[index] & masks[index]).sum() / (found[index] | masks[index]).sum() for index in (1, 21)]
    assert report["miou"] == pytest.approx(np.mean(ious), abs=0.1)


def test_false_alarms_are_counted_and_corrected(amwi_eval, voc_folder):
    short = "--classes cow --draws 1 --frames 6 --shots 1"
    report, _ = amwi_eval("false-alarms", voc_folder, short)
    eager, _ = amwi_eval("false-alarms", voc_folder, f"{short} --rule paper")  # a bare prototype claims much
    assert report["frames"] == 6
    assert report["clean"] > eager["clean"]
    corrected, out = amwi_eval("corrections", voc_folder, f"{short} --rule paper")
    assert (corrected["alarms"], corrected["miou_before"]) == (1, eager["miou"])
    assert corrected["gone"] > 0
    assert (out / "worst-1-shot.png").is_file()


def test_instances_are_matched_and_their_scores_judged(voc_folder):
    voc = Voc(voc_folder)
    voc.train, voc.val = voc.holding(voc.train, [8])[:1], voc.holding(voc.val, [8])[:3]
    results = instances.evaluate(Trial({"preset": "fast"}), voc, [1]).results
    assert 0 < results["recall"] <= results["f1"] <= results["precision"] == results["right"] == 100


def test_composed_tables_and_streets_are_scored(amwi_eval, data, tmp_path):
    for name in ("can", "clock", "teapot", "vase"):
        (tmp_path / name).symlink_to(data / "subjects" / name)
    short = f"--backdrops {data / 'lmo/images'} --scenes 1"
    products, _ = amwi_eval("products", tmp_path, short)
    assert products["miou"] > 50 and products["clean_exact"] == 100
    ground, _ = amwi_eval("ground", tmp_path, short)
    assert ground["miou"] > 80 and (ground["usable"]["as taken"], ground["usable"]["black"]) == (100, 0)


def test_products_taught_on_another_table_are_placed(amwi_eval, data):
    results, _ = amwi_eval("picking", data / "rgbd", f"--backdrops {data / 'lmo/images'} --draws 1")
    assert results["placed"] > 60 and 0 < results["error"] < 5 and results["jump"] > 0
    if results["jump"] >= 3:
        pytest.xfail("a mug that is found only in part moves by more than 3 mm, as the part changes")
