"""Sources of data: the interface, generators, readers of users' files, and public data sets."""

from hcm.data.files.text import fingerprints
from hcm.data.source import Source, Split

__all__ = ["Source", "Split", "fingerprints"]
