"""`amwi memory`."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from tally import learnt, lesson, taught

from amwi_ros import Segmenter
from amwi_ros.cli.main import main
from amwi_ros.formats.drawing import class_colour
from amwi_ros.formats.image_files import read_image

pytestmark = pytest.mark.usefixtures("stand_in")

CUP, BOTH = lesson(0, "cup"), lesson(1, "cup", "'; DROP TABLE lessons; --")


@pytest.fixture
def amwi(path, capsys):
    def run(*arguments, memory=path, status=0):
        assert main(["memory", *map(str, arguments), "--memory", str(memory)]) == status
        return "".join(capsys.readouterr())

    taught(CUP, BOTH, memory=path).close()
    return run


def test_list_works_beside_a_writer_and_loads_no_model(amwi, path):
    with taught(lesson(2, "bowl"), memory=path) as writer:
        command = [sys.executable, "-X", "importtime", "-m", "amwi_ros.cli.main", "memory", "list", "--memory", path]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
        assert "  1        2  cup" in result.stdout
        assert f"{writer.lessons[-1].id}  bowl" in result.stdout
        assert {"torch", "cv2", "PIL"}.isdisjoint(line.split()[-1] for line in result.stderr.splitlines())
        listed = json.loads(amwi("list", "--json"))
        assert {row["id"]: row["name"] for row in listed["classes"]} == writer.classes


def test_the_contact_sheet_has_a_row_in_each_class_colour(amwi, tmp_path):
    amwi("list", "--sheet", tmp_path / "sheet.png")
    halves = np.array_split(read_image(tmp_path / "sheet.png"), 2)
    shown = [[(half == class_colour(class_id)).all(2).any() for class_id in (1, 2)] for half in halves]
    assert shown == [[True, False], [False, True]]


def test_the_filters_catch_up_with_each_command(amwi, path):
    def known():
        with Segmenter(path) as model:
            return learnt(model)

    amwi("forget", BOTH[2][2])
    amwi("rename", "CUP", "mug")
    expected = learnt(taught(lesson(0, "mug"), lesson(1, "mug")))
    assert known() == expected
    assert "Lessons forgotten: 2" in amwi("reset")
    assert known() == {}
    assert "Took back the reset" in amwi("undo")
    assert known() == expected
    amwi("forget", "mug")
    assert "Lessons deleted: 2" in amwi("purge")
    assert "nothing to undo" in amwi("undo", status=1)
    assert known() == {}


def test_only_merge_makes_a_file_and_only_when_every_source_opens(amwi, path, tmp_path):
    fleet, other = tmp_path / "fleet", tmp_path / "other"
    assert "there is no memory at" in amwi("undo", memory=fleet, status=1)
    assert str(other) in amwi("merge", path, other, memory=fleet, status=1)
    assert not fleet.exists()
    taught(CUP, lesson(2, "bowl"), memory=other).close()
    assert "1 added, 1 there already" in amwi("merge", path, other, memory=fleet)
    assert learnt(Segmenter(fleet)) == learnt(taught(CUP, BOTH, lesson(2, "bowl")))


def test_the_whole_lessons_of_a_file_cut_short_can_be_salvaged(amwi, path, tmp_path):
    taught(lesson(2, "bowl", side=200), memory=path).close()
    assert "No damage found" in amwi("check")
    os.truncate(path, path.stat().st_size - 8192)
    assert "--salvage" in amwi("check", status=1)
    assert "2 added" in amwi("merge", path, "--salvage", memory=tmp_path / "rescued")
    assert learnt(Segmenter(tmp_path / "rescued")) == learnt(taught(CUP, BOTH))


def test_an_export_teaches_the_same_again(amwi, tmp_path):
    amwi("export", "--out", tmp_path / "export")
    assert main(["teach", str(tmp_path / "export"), "--memory", str(tmp_path / "again")]) == 0
    assert learnt(Segmenter(tmp_path / "again")) == learnt(taught(CUP, BOTH))
