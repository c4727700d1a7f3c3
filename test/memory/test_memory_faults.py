"""Crashes, disks that refuse, a model that fails, and threads."""

import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from tally import PROBE, learnt, lesson, taught

from amwi_ros import Segmenter
from amwi_ros.memory.database import Database

pytestmark = pytest.mark.usefixtures("stand_in")


def run_script(name, *arguments, prefix=()):
    command = [*prefix, sys.executable, Path(__file__).with_name(name), *arguments]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_every_acknowledged_lesson_survives_kill_9(path):
    assert "none lost" in run_script("crashes.py", path, "12")


def test_a_full_disk_or_a_read_only_folder_refuses_and_loses_nothing(tmp_path):
    trial = ["unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", tmp_path]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("no mount namespace, so no small disk can be made")
    assert "all refused" in run_script("disk_faults.py", tmp_path, prefix=trial[:2])


@pytest.mark.parametrize("failing", ["add", "head"])
def test_a_model_that_fails_leaves_memory_and_disk_as_they_were(path, monkeypatch, failing):
    def fail(*_):
        raise MemoryError

    model = taught(lesson(0, "cup"), lesson(1, "bowl"), memory=path, rule="paper")
    before = learnt(model)
    with monkeypatch.context() as patch:
        patch.setattr(f"tally.TallyRule.{failing}", fail)
        for change, arguments in ((model.teach, lesson(2, "plate")), (model.forget, ["cup"])):
            with pytest.raises(MemoryError):
                change(*arguments)
    assert learnt(model) == learnt(Segmenter(path, rule="paper", read_only=True)) == before
    assert model.undo().endswith("(bowl)")


def test_ctrl_c_just_after_a_commit_is_made_good_by_the_next_lesson(monkeypatch):
    def interrupt(database, query, *parameters, run=Database.rows):
        rows = run(database, query, *parameters)
        if query == "COMMIT":
            raise KeyboardInterrupt
        return rows

    model = Segmenter()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Database, "rows", interrupt)
        model.teach(*lesson(0, "cup"))
    model.teach(*lesson(1, "bowl"))
    assert learnt(model) == learnt(taught(lesson(0, "cup"), lesson(1, "bowl")))


def test_frames_and_readers_do_not_wait_for_a_lesson(path, stand_in):
    model = taught(lesson(0, "cup"), memory=path)
    before, inside, release = learnt(model), threading.Event(), threading.Event()
    stand_in.hook = lambda _: (inside.set(), release.wait(60))
    with ThreadPoolExecutor() as pool:
        teaching = pool.submit(model.teach, *lesson(1, "bowl", side=1000))
        assert inside.wait(60)
        stand_in.hook = None
        assert (learnt(model), model.lesson_count, len(model.classes)) == (before, 1, 2)
        assert model.preview(PROBE, PROBE[..., 0], {0: "plate"}).classes[2] == "plate"
        assert learnt(Segmenter(path, read_only=True)) == before
        assert not teaching.done()
        release.set()
        assert teaching.result().classes == {2: "bowl"}


def test_no_frame_sees_half_an_update(path):
    def teach(thread):
        for seed in range(10):
            model.teach(*lesson(seed, f"left {thread}", f"right {thread}"))
            if seed % 3 == 0:
                model.rename(f"left {thread}", f"LEFT {thread}")

    def whole_states(thread):
        reference, states = Segmenter(), {(None, None)}
        for seed in range(10):
            reference.teach(*lesson(seed, f"left {thread}", f"right {thread}"))
            states.add(tuple(learnt(reference).values()))
        return states

    model, states = Segmenter(path), [whole_states(thread) for thread in range(3)]
    with ThreadPoolExecutor() as pool:
        teachers, frames = [pool.submit(teach, thread) for thread in range(3)], []
        while not all(teacher.done() for teacher in teachers):
            frames.append({name.lower(): tally for name, tally in learnt(model).items()})
    assert [teacher.exception() for teacher in teachers] == [None] * 3
    assert model.lesson_count == 30
    assert frames
    for frame in frames:
        for thread, whole in enumerate(states):
            assert (frame.get(f"left {thread}"), frame.get(f"right {thread}")) in whole
