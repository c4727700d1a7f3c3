"""A picture in every form that camera drivers send, worked out without the code under test."""

import array
import io
from types import SimpleNamespace

import numpy as np
from PIL import Image

ORDERS = {"rgb": [0, 1, 2], "bgr": [2, 1, 0], "rgba": [0, 1, 2, 3], "bgra": [2, 1, 0, 3]}
MOSAICS = ("rggb", "bggr", "gbrg", "grbg")
YUV = {"yuv422": "uyvy", "uyvy": "uyvy", "yuv422_yuy2": "yuyv", "yuyv": "yuyv"}
COLOUR_ENCODINGS = [
    *(f"{name}{bits}" for name in (*ORDERS, *(f"bayer_{mosaic}" for mosaic in MOSAICS)) for bits in (8, 16)),
    *YUV,
]


def raw_fields(samples, encoding, big_endian=False, padding=0):
    """Return the fields of a sensor_msgs/Image that holds these samples."""
    ordered = np.ascontiguousarray(samples, samples.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.pad(ordered.reshape(len(samples), -1).view(np.uint8), ((0, 0), (0, padding)), constant_values=170)
    return {
        "height": samples.shape[0],
        "width": samples.shape[1],
        "encoding": encoding,
        "is_bigendian": int(big_endian),
        "step": rows.shape[1],
        "data": array.array("B", rows.tobytes()),
    }


def raw(*arguments, **options):
    return SimpleNamespace(**raw_fields(*arguments, **options))


def samples_of(rgb, encoding):
    if encoding in YUV:
        return _yuv(rgb, YUV[encoding])
    name = encoding.rstrip("0123456789")
    if name in ORDERS:
        samples = np.dstack([rgb, np.full(rgb.shape[:2], 200, np.uint8)])[..., ORDERS[name]]
    else:
        samples = np.empty(rgb.shape[:2], np.uint8)
        for place, colour in enumerate(name.removeprefix("bayer_")):
            cells = np.s_[place // 2 :: 2, place % 2 :: 2]
            samples[cells] = rgb[cells][..., "rgb".index(colour)]
    # The low byte differs from the high one, so that a wrong byte order shows.
    return samples.astype(np.uint16) * 256 + 128 if encoding.endswith("16") else samples


def _yuv(rgb, order):
    """ITU-R BT.601, studio range."""
    matrix = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112.0], [112.0, -93.786, -18.214]]) / 255
    y, u, v = np.moveaxis(rgb @ matrix.T + (16, 128, 128), -1, 0)
    chroma = np.stack([(plane[:, ::2] + plane[:, 1::2]) / 2 for plane in (u, v)], -1).reshape(y.shape)
    return np.stack([chroma, y] if order == "uyvy" else [y, chroma], -1).round().astype(np.uint8)


def file_bytes(pixels, kind, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return array.array("B", file.getvalue())
