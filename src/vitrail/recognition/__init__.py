"""Finding objects from one picture of each."""

import lazy_loader

# The modules that the manual shows need no import of their own.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["sources", "tracking"])
