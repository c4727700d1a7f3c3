"""Kills a teaching process at random moments, and checks the file each time: python crashes.py FILE ROUNDS."""

import itertools
import os
import random
import signal
import sys
import time
from pathlib import Path

import tally

from amwi_ros import Segmenter
from amwi_ros.memory import saver


def lesson(number):
    return tally.lesson(number, f"class {number % 5}", side=96)


def teach_for_ever(path, acknowledge):
    model = Segmenter(path)
    for number in itertools.count(model.lesson_count):
        os.write(acknowledge, f"{number}\n".encode())  # this many are safe
        model.teach(*lesson(number), lesson_id=str(number))


def main(path, rounds):
    tally.install()
    saver.DELAY = 0  # so that kills hit the writing of the cache too
    chance, reference, mid_commit = random.Random(0), Segmenter(), 0
    Segmenter(path).close()
    for turn in range(rounds):
        listen, acknowledge = os.pipe()
        if (child := os.fork()) == 0:
            try:
                teach_for_ever(path, acknowledge)
            finally:
                os._exit(1)
        os.close(acknowledge)
        with os.fdopen(listen) as pipe:
            pipe.readline()
            start, first = time.monotonic(), pipe.readline()
            time.sleep(chance.uniform(0, 2) * (time.monotonic() - start))  # up to two more lessons, on any disk
            os.kill(child, signal.SIGKILL)
            assert os.waitpid(child, 0)[1] == signal.SIGKILL
            acknowledged = int([first, *pipe][-1])
        mid_commit += Path(f"{path}-journal").exists()
        with Segmenter(path, read_only=turn % 2 == 0) as model:
            assert model.lesson_count in (acknowledged, acknowledged + 1)
            for number in range(reference.lesson_count, model.lesson_count):
                reference.teach(*lesson(number))
            assert tally.learnt(model) == tally.learnt(reference)
    print(f"{rounds} kills, {mid_commit} of them in a transaction; {reference.lesson_count} lessons, none lost")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
