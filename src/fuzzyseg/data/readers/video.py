"""Read MP4 and AVI clips, and the video streams in DICOM."""

import io
import os
import struct
from typing import BinaryIO

import cv2
import numpy as np

from fuzzyseg.data.scan import Scan, check_size, unsupported
from fuzzyseg.errors import InputError


def read(path: str, stream: BinaryIO) -> Scan:
    """Decode a clip from an open file. Given a name instead, FFmpeg would follow a playlist to other files."""
    if _is_cut_short(stream):
        raise InputError(f"{path}: the clip is truncated")
    # FFmpeg and OpenCV would each print their own account of a failure.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    capture = cv2.VideoCapture(stream, cv2.CAP_FFMPEG, [])
    try:
        return _decode(path, capture)
    finally:
        capture.release()
        cv2.utils.logging.setLogLevel(level)


def _decode(path: str, capture: cv2.VideoCapture) -> Scan:
    if not capture.isOpened():
        raise unsupported(path, "its video codec")
    names = cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_COUNT
    rows, columns, stated = (int(capture.get(name)) for name in names)
    check_size(path, rows, columns, max(stated, 1))
    frames = []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame)
        check_size(path, rows, columns, len(frames))  # The header's count may be an estimate.
    if not frames:
        raise unsupported(path, "its video codec")
    width, height = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
    aspect = height / width if min(width, height) > 0 else 1.0
    turned = capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90
    values = np.empty((len(frames), *frames[0].shape), np.uint8)
    while frames:  # so that the clip is not held twice
        frame = frames.pop()
        values[len(frames)] = frame
    return Scan(values, bgr=True, lossy=True, aspect=1 / aspect if turned else aspect)


def _is_cut_short(stream: BinaryIO) -> bool:
    """FFmpeg gives the frames before a cut without a word. Both containers state the sizes of their parts."""
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    head, end, indexed = stream.read(16), 0, False
    if head[:4] == b"RIFF":
        end, indexed = int.from_bytes(head[4:8], "little"), True
    elif head[4:8] != b"ftyp":
        indexed = True
    else:
        while end + 8 <= size:
            stream.seek(end)
            length, name, long_length = struct.unpack(">I4sQ", stream.read(16).ljust(16))
            indexed |= name == b"moov"
            end += max({0: size - end, 1: long_length}.get(length, length), 8)
    stream.seek(0)
    return end > size or not indexed
