"""What a scientist asks of chunks: where they occur, whether they are real, and who differs.

`data` is what `hcm.read` returns, or plain lists of sequences. In every table, `chunk` is a tuple
of symbols. `__init__.pyi` lists the public names, and docs/analysis.md is a tutorial.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
