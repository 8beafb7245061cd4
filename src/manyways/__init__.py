"""Divergent neuroevolution: many different working controllers, and the problems they solve."""

import lazy_loader

__version__ = "0.3.0.dev0"

# The names in __init__.pyi load on first use, so that the command starts without Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
