"""`amwi eval`: scores a model on a benchmark, or on the user's own images."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from amwi_ros.cli.progress import progress_bar
from amwi_ros.options import add_model_options, model_options, positive
from amwi_ros.research.evaluation import (
    development,
    drift,
    false_alarms,
    folder,
    ground,
    instances,
    ipascal,
    pascal5i,
    picking,
    pointing,
    products,
    video,
)
from amwi_ros.research.evaluation.ipascal_options import add_stream_options, stream_of
from amwi_ros.research.evaluation.report import Report
from amwi_ros.research.evaluation.scenes import open_scenes
from amwi_ros.research.evaluation.tabletops import Stock
from amwi_ros.research.evaluation.trial import Trial, random_for
from amwi_ros.research.evaluation.voc import CLASSES, FOLDS, NAMES, Voc

VOC = "VOCdevkit, or the VOC2012 in it"
ANNOTATIONS = "labelled images, in any form that `amwi teach` reads"
THINGS = "a folder for each thing, of photos NAME.jpg with masks NAME.png"
RECORDING = "a video's frames in images/, masks/ and depth/ (millimetres), with class_names.txt and camera.json"

Evaluate = Callable[[Trial, argparse.Namespace], Report]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    protocols = parser.add_subparsers(dest="protocol", metavar="PROTOCOL", required=True)

    def protocol(name: str, summary: str, data: str, evaluate: Evaluate) -> argparse.ArgumentParser:
        own = protocols.add_parser(name, help=summary, description=summary)
        own.add_argument("--data", type=Path, required=True, help=data)
        own.add_argument("--out", type=Path, default=Path("out", name), help="for the report (default: %(default)s)")
        if name != "ipascal":
            own.add_argument("--seed", type=int, default=0, help="of every draw (default: 0)")
        own.set_defaults(evaluate=evaluate)
        add_model_options(own)
        return own

    own = protocol("pascal5i", "one class from a few images, in four folds", VOC, _pascal5i)
    _add_shots(own, [1])
    own.add_argument("--folds", type=int, choices=FOLDS, nargs="+", default=FOLDS, help="default: all")
    _add_count(own, "--episodes", pascal5i.EPISODES, "in each fold")
    own.add_argument("--strokes", action="store_true", help="teach by simulated strokes, not by full masks")
    own.add_argument("--independent", action="store_true", help="draw new supports for every query; slower")

    own = protocol("ipascal", "ten base classes, then ten more in a stream", VOC, _ipascal)
    add_stream_options(own, one_order=False)
    own.add_argument(
        "--compare",
        choices=("task", "all", "none"),
        default="task",
        help="val images on which the naive baseline and four alphas are scored too (default: each task's own)",
    )
    own.add_argument("--last-only", action="store_true", help="score only after the last task")

    for name, summary, shots in (
        ("folder", "how many lessons your own objects need", [1, 2, 5, 10]),
        ("tabletop", "`folder` at 1 and 5 shots, as run on LINEMOD-Occluded", [1, 5]),
    ):
        own = protocol(name, summary, ANNOTATIONS, _folder)
        _add_shots(own, shots)
        _add_count(own, "--draws", 3, "choices of lessons to average")
        own.add_argument("--exact", action="store_true", help="teach each class as one very thing, not as a kind")
        _add_development(own)

    own = protocol("instances", "VOC's objects one by one, and the worth of their scores", VOC, _instances)
    _add_shots(own, [5])

    for name, summary, evaluate, tables in (
        ("products", "things taught on one composed table and found on others", products.evaluate, 6),
        ("ground", "composed streets, small things on them, and blind cameras", ground.evaluate, 40),
    ):
        own = protocol(name, summary, THINGS, partial(_composed, evaluate))
        own.add_argument("--backdrops", type=Path, required=True, help="a folder of photos to lay them on")
        _add_count(own, "--scenes", tables, "for each figure, and in `products` for each thing")
        _add_development(own)

    own = protocol("picking", "exact things in a recording with depth, and their positions", RECORDING, _picking)
    own.add_argument("--backdrops", type=Path, required=True, help="a folder of photos to teach them on")
    _add_count(own, "--draws", 5, "of lessons")

    own = protocols.add_parser("development", help="write the split of VOC that settings are chosen on")
    own.add_argument("--data", type=Path, required=True, help=VOC)
    own.add_argument("--out", type=Path, required=True, help="a new folder")
    own.set_defaults(run=lambda given: development.write_split(Voc(given.data), given.out, random_for(0)))

    own = protocol("video", "teach on the first frame, and score the rest", "a folder laid out as DAVIS is", _video)
    own.add_argument("--sequences", nargs="+", metavar="NAME", help="default: all")
    _add_count(own, "--every", 1, "score every Nth frame")

    for name, summary, shots in (
        ("false-alarms", "how many frames without the class stay clean", [1, 5]),
        ("corrections", 'what one "none here" lesson does to a false alarm', [1]),
    ):
        own = protocol(name, summary, VOC, _false_alarms)
        _add_shots(own, shots)
        own.add_argument("--classes", nargs="+", choices=NAMES[1:], metavar="NAME", help="default: all 20")
        _add_count(own, "--draws", 3, "choices of lessons for each class")
        _add_count(own, "--frames", 40, "val images without the class, in each draw")

    own = protocol("drift", "a change of look and of light, with and without alpha", ANNOTATIONS, _drift)
    _add_count(own, "--streams", 8, "at most this many classes drift, each in a stream of its own")
    _add_count(own, "--frames", 8, "images scored after each lesson")

    own = protocol("pointing", "outlines from a box or clicks, and what they teach", ANNOTATIONS, _pointing)
    _add_count(own, "--images", 20, "at most this many are outlined, and as many scored for each lesson")

    own = protocol("order", "the same lessons in several orders", ANNOTATIONS, _order)
    _add_count(own, "--shots", 5, "lessons a class")
    _add_count(own, "--orders", 3, "how many to compare")


def _add_shots(parser: argparse.ArgumentParser, default: list[int]) -> None:
    summary = f"lessons a class; the first number gives the headline (default: {' '.join(map(str, default))})"
    parser.add_argument("--shots", type=positive, nargs="+", default=default, metavar="K", help=summary)


def _add_development(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--development", action="store_true", help="use only the half that is not scored otherwise")


def _add_count(parser: argparse.ArgumentParser, flag: str, default: int, summary: str) -> None:
    parser.add_argument(flag, type=positive, default=default, metavar="N", help=f"{summary} (default: {default})")


def run(arguments: argparse.Namespace) -> None:
    settings = {name: value for name, value in vars(arguments).items() if not callable(value)}
    for name in ("shots", "folds", "orders", "sequences"):
        if isinstance(values := settings.get(name), list) and len(set(values)) < len(values):
            raise ValueError(f"--{name} lists a value twice")
    arguments.out.mkdir(parents=True, exist_ok=True)
    started = time.monotonic()
    report = arguments.evaluate(Trial(model_options(arguments), arguments.seed, progress_bar), arguments)
    report.results["seconds"] = time.monotonic() - started
    report.write(arguments.out, settings)
    print(f"{report.text()}\n\nThe report is in {arguments.out}")


def _pascal5i(trial: Trial, arguments: argparse.Namespace) -> Report:
    options = {name: getattr(arguments, name) for name in ("shots", "folds", "episodes", "strokes", "independent")}
    return pascal5i.evaluate(trial, Voc(arguments.data), **options)


def _ipascal(trial: Trial, arguments: argparse.Namespace) -> Report:
    return ipascal.evaluate(trial, stream_of(arguments), arguments.orders, arguments.compare, arguments.last_only)


def _folder(trial: Trial, arguments: argparse.Namespace) -> Report:
    with open_scenes(arguments.data, arguments.development) as scenes:
        return folder.evaluate(trial, scenes, arguments.shots, arguments.draws, arguments.exact)


def _instances(trial: Trial, arguments: argparse.Namespace) -> Report:
    return instances.evaluate(trial, Voc(arguments.data), arguments.shots)


def _composed(evaluate: Callable[[Trial, Stock, int], Report], trial: Trial, arguments: argparse.Namespace) -> Report:
    return evaluate(trial, Stock(arguments.data, arguments.backdrops, arguments.development), arguments.scenes)


def _picking(trial: Trial, arguments: argparse.Namespace) -> Report:
    return picking.evaluate(trial, arguments.data, arguments.backdrops, arguments.draws)


def _video(trial: Trial, arguments: argparse.Namespace) -> Report:
    return video.evaluate(trial, arguments.data, arguments.sequences, arguments.every)


def _false_alarms(trial: Trial, arguments: argparse.Namespace) -> Report:
    evaluate = false_alarms.evaluate_corrections if arguments.protocol == "corrections" else false_alarms.evaluate
    classes = [value for value in CLASSES if NAMES[value] in (arguments.classes or NAMES)]
    return evaluate(trial, Voc(arguments.data), arguments.shots, classes, arguments.draws, arguments.frames)


def _drift(trial: Trial, arguments: argparse.Namespace) -> Report:
    with open_scenes(arguments.data) as scenes:
        return drift.evaluate(trial, scenes, arguments.streams, arguments.frames)


def _pointing(trial: Trial, arguments: argparse.Namespace) -> Report:
    with open_scenes(arguments.data) as scenes:
        return pointing.evaluate(trial, scenes, arguments.images)


def _order(trial: Trial, arguments: argparse.Namespace) -> Report:
    with open_scenes(arguments.data) as scenes:
        return folder.evaluate_order(trial, scenes, arguments.shots, arguments.orders)
