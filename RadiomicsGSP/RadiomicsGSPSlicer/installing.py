"""Installing missing packages into the desktop application."""

import importlib
import subprocess
import tempfile
from pathlib import Path

import slicer
from slicer.i18n import tr as _

from RadiomicsGSPLib.core.errors import InputError

from . import wheels


def install(*groups: str) -> None:
    """Install what extraction and these groups lack, without asking."""
    if not (requirements := wheels.missing(*groups)):
        return
    with tempfile.TemporaryDirectory() as folder:
        try:
            slicer.util.pip_install(wheels.pip_arguments(requirements, Path(folder)))
        except subprocess.CalledProcessError as error:
            message = _(
                "Could not install {names}; pip's message is in the Python console. Check the network, or follow "
                "'Without a network' in the manual's page on Slicer."
            )
            raise InputError(message.format(names=", ".join(wheels.names(requirements)))) from error
    importlib.invalidate_caches()


def install_with_consent(*groups: str) -> bool:
    """Whether the packages are there, after asking to install any that are not."""
    if not (requirements := wheels.missing(*groups)):
        return True
    question = _(
        "This needs Python packages that Slicer does not include:\n\n{names}\n\n"
        "Download and install them now? Slicer's own packages stay as they are, and no patient data is sent."
    ).format(names=", ".join(wheels.names(requirements)))
    if not (slicer.app.testingEnabled() or slicer.util.confirmOkCancelDisplay(question, "RadiomicsGSP")):
        return False
    install(*groups)
    return True
