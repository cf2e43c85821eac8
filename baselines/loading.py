"""`baselines.load` reads any saved model, as `hcm.load` does."""

from hcm.core.persistence import load

__all__ = ["load"]
