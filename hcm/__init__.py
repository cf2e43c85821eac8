"""Chunk learners for sequences and grids, a reader of sequences, and a generator.

`__init__.pyi` lists the public names. Each is imported on first use, so the commands start quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
