import pytest
from skimage import data

from amwi_ros.model.backbones import load_backbone
from amwi_ros.model.presets import PRESETS


@pytest.fixture(scope="session")
def photo():
    return data.stereo_motorcycle()[1][40:460, 100:660]


@pytest.fixture(scope="session")
def fp32():
    return load_backbone(PRESETS["fast"], "cpu", "eager")


@pytest.fixture(scope="session")
def tuned():
    return load_backbone(PRESETS["fast"], "cpu")
