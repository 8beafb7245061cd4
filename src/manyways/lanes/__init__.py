"""What a `World`'s functions compute with, besides Python's operators.

The modules here are also our compiler: lanes and their operations, random streams, the cache,
threads and the GPU.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
