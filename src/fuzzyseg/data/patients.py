"""Who a case belongs to, and in which half and fold that patient lies."""

import hashlib
import hmac
import os
import re
import secrets
import zlib
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from platformdirs import user_config_path

#: What a DICOM patient is called in sheets and tables.
STAND_IN = re.compile(r"dicom-patient-[0-9a-f]+")
#: The folds on which a sweep's best point is chosen and scored.
SWEEP_FOLDS = 5
#: Every count of folds from 1 to 20 divides this.
_FOLD_CYCLE = 232_792_560


class Patient(NamedTuple):
    #: Equal for one person's entries, in whichever dataset.
    identity: str
    #: See ``lot_of``.
    lot: int


def lot_of(name: str) -> int:
    """A number that follows from a patient's id alone. Its lowest bit is the half, and the rest gives the fold."""
    encoded = name.encode(errors="surrogateescape")
    return 2 * (int.from_bytes(hashlib.sha256(encoded).digest()[:8]) % _FOLD_CYCLE) + zlib.crc32(encoded) % 2


def half_of(lot: int) -> str:
    return "second" if lot % 2 else "first"


def fold_of(lot: int, folds: int) -> int:
    return lot // 2 % folds


def stand_in(identity: str) -> str:
    """Ids are short, so a plain hash could be undone by trying them all. This one needs the user's key."""
    return "dicom-patient-" + hmac.digest(_key(), identity.encode(errors="replace"), "sha256")[:8].hex()


@cache
def _key() -> bytes:
    """Kept outside every results folder. Where it cannot be stored, stand-ins hold for one run."""
    path, fresh = user_config_path("fuzzyseg") / "patient-key", secrets.token_hex(32).encode()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(fresh)
    with suppress(OSError):
        return path.read_bytes() or fresh
    return fresh
