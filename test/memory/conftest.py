import numpy as np
import pytest
import tally
from skimage import data as photos


@pytest.fixture
def stand_in(monkeypatch):
    """Puts the checksum model in the place of the real one, and returns its backbone's class."""
    tally.install(monkeypatch.setattr)
    monkeypatch.setattr(tally.TallyBackbone, "hook", None)
    return tally.TallyBackbone


@pytest.fixture
def path(tmp_path):
    """A name that a careless URI or query would trip over."""
    return tmp_path / "robot #1?'%20é.amwi"


@pytest.fixture(scope="session")
def scene():
    """A photo of coffee with a cat's face (1) and an astronaut's (2) pasted in, and their regions."""
    image, regions = photos.coffee().copy(), np.zeros((400, 600), np.uint8)
    for value, picture, (top, left) in (
        (1, photos.chelsea()[60:280, 120:380], (20, 30)),
        (2, photos.astronaut()[20:200, 140:320], (200, 390)),
    ):
        box = np.s_[top : top + picture.shape[0], left : left + picture.shape[1]]
        image[box], regions[box] = picture, value
    return image, regions
