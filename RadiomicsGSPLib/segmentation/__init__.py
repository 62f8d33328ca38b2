"""Semi-automatic segmentation of hot lesions, and agreement between segments.

The names are listed in ``__init__.pyi``, and imported on first use: extraction mostly needs one small module of these.
"""

from ..core.lazy import names_from_stub as _names_from_stub

__getattr__, __dir__ = _names_from_stub(__name__, __file__)
