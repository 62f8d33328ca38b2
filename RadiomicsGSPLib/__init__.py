"""IBSI, graph-spectral and fractal radiomics for PET/CT.

>>> from RadiomicsGSPLib import extract
>>> table = extract("pet.nii.gz", "mask.nii.gz", preset="pet").to_dataframe()

The public names are listed once, in ``__init__.pyi``, where editors and type checkers read them. Each is imported on
first use, so that the command line starts quickly and Slicer can load this package before its dependencies are there.
"""

from .core.lazy import names_from_stub as _names_from_stub
from .core.version import __version__ as __version__

__getattr__, __dir__ = _names_from_stub(__name__, __file__)
