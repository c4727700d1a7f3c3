"""Masks brought down to a feature map's grid."""

import cv2
import numpy as np
import torch


def cell_shares(region: np.ndarray, like: torch.Tensor) -> torch.Tensor:
    """Return the share of each cell of the h×w×d map `like` that the boolean H×W `region` covers.

    The result is flat, h·w. Pooling is by area, so an object smaller than a cell still counts.
    """
    rows, columns = like.shape[:2]
    shares: np.ndarray = region.astype(np.float32)
    # One axis at a time: OpenCV averages by area only while it enlarges neither.
    shares = cv2.resize(shares, (shares.shape[1], rows), interpolation=cv2.INTER_AREA)
    shares = cv2.resize(shares, (columns, rows), interpolation=cv2.INTER_AREA)
    return torch.from_numpy(shares).flatten().to(like.device)
