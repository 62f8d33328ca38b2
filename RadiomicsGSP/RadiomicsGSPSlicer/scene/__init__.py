"""MRML nodes to and from the library's objects, without Qt.

The workbench must import before our packages are installed, so the parts of the library that need them load on use.
"""
