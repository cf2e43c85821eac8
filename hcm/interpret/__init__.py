"""Look inside a network: a small one whose input has known chunks, or a language model.

Each method takes an `nn.Module` from (batch, time) indices to next-symbol logits, or a
`LanguageModel`. It returns its measures by name, each as a `Finding`: a score beside its controls.
The module is left as it was.

`__init__.pyi` lists the public names. Each is imported on first use, so a report loads no torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
