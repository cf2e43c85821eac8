"""Running and scoring models: `score` for users, and all that a study's author needs.

`__init__.pyi` lists the names. Each is imported on first use, so the commands start quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
