"""Public data sets, with their pins and credits."""

from hcm.data.catalogue.entries import ENTRIES
from hcm.data.catalogue.source import load

__all__ = ["ENTRIES", "load"]
