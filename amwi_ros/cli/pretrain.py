"""`amwi pretrain`: make the files that ship, from COCO's photos."""

import argparse
from pathlib import Path

from amwi_ros.options import positive

RECIPE = {
    "generic": (700, "photos, the last of the split, that make the prior"),
    "regions": (5000, "photos in which SAM looks for unnamed regions"),
    "rounds": (12, "of recording worlds and training on them"),
    "worlds": (336, "in each round, at about 16 MB each"),
    "steps": (300, "in each round"),
    "batch": (144, "pictures in a step"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, help="COCO's folder, which holds annotations/ and val2017/")
    parser.add_argument("--split", default="val2017", help="default: %(default)s")
    parser.add_argument("--out", type=Path, required=True, help="the folder to write to")
    parser.add_argument(
        "--work", type=Path, default=Path("out/pretrain"), help="for labels and checkpoints (default: %(default)s)"
    )
    for name, (default, summary) in RECIPE.items():
        parser.add_argument(f"--{name}", type=positive, default=default, help=f"{summary} (default: %(default)s)")
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    parser.add_argument("--seed", type=int, default=0)


def run(arguments: argparse.Namespace) -> None:
    from amwi_ros.model.backbones import choose_device
    from amwi_ros.research.pretraining.building import Recipe, pretrain
    from amwi_ros.research.pretraining.coco import read_split

    recipe = Recipe(**{name: getattr(arguments, name) for name in ("seed", *RECIPE)})
    split = read_split(arguments.data, arguments.split)
    pretrain(split, arguments.out, arguments.work, choose_device(arguments.device), recipe)
    print(f"The files are in {arguments.out}")
