"""Until its users have switched."""

from hcm.results.parts import construct

__all__ = ["construct"]
