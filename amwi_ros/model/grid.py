"""How an image is laid on a network's grid of patches."""

import math

# Few shapes, so that few graphs are compiled. An ordinary camera's picture is stretched by 16% at most.
ASPECTS = (1 / 3, 9 / 16, 3 / 4, 1.0, 4 / 3, 16 / 9, 3.0)


def grid_for(height: int, width: int, patches: int) -> tuple[int, int]:
    """Return the rows and columns, about `patches` in all, that the whole image is resized to."""
    aspect = min(ASPECTS, key=lambda candidate: abs(math.log(candidate * height / width)))
    return round(math.sqrt(patches / aspect)), round(math.sqrt(patches * aspect))
