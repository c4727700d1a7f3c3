"""`amwi demo`: the built-in scene, with no ROS."""

import argparse
from pathlib import Path

from amwi_ros.cli.options import add_model_options, model_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default="out/demo.png", help="the picture to write (default: %(default)s)")
    add_model_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from amwi_ros import Segmenter
    from amwi_ros.demo import run_demo

    with Segmenter(**model_options(arguments)) as segmenter:
        run_demo(segmenter.teach, lambda image: segmenter.segment(image).mask, arguments.out)
    announce(arguments.out)


def announce(picture: Path) -> None:
    print(f"The picture is {picture.resolve()}", flush=True)
