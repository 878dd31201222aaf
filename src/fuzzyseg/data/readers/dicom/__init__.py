"""Read DICOM. Nothing that names a patient or a date leaves this package."""

from fuzzyseg.data.readers.dicom.images import read

__all__ = ["read"]
