"""Translation, where there is an application to do it. Call it on the main thread only."""

try:
    from slicer.i18n import tr
except ImportError:  # slicer-core has no Qt
    tr = str

__all__ = ["tr"]
