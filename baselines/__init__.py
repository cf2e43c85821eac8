"""Sequence models to compare chunk learners with, behind the same interface as `hcm`'s.

`__init__.pyi` lists them. Each is imported on first use, so only the networks load torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
