"""The user's choices, kept on one node so that they are saved with the scene."""

from typing import Any

import vtk

from RadiomicsGSPLib.core.formats import Format

from . import storage
from .space import Node

LEAVING = vtk.vtkCommand.UserEvent + 7341
"""The scene's event just before the patient changes."""
_TAG = "RadiomicsGSP"
_KIND = "vtkMRMLScriptedModuleNode"
_ASIDE = "aside"


def _is_patients(name: str) -> bool:
    """Whether a record or reference belongs to one patient. All others are the scene's."""
    return name in ("pet", "ct", "segmentation", "results", "view") or name.startswith(("patient.", "measured."))


def patients_nodes(holder: Node) -> dict[str, Node]:
    """By role."""
    roles = map(holder.GetNthNodeReferenceRole, range(holder.GetNumberOfNodeReferenceRoles()))
    return {role: node for role in roles if _is_patients(role) and (node := holder.GetNodeReference(role))}


def _move_patient(source: Node, target: Node) -> None:
    for name in filter(_is_patients, source.GetParameterNames()):
        target.SetParameter(name, source.GetParameter(name))
        source.UnsetParameter(name)
    for role, node in patients_nodes(source).items():
        target.SetNodeReferenceID(role, node.GetID())
        source.SetNodeReferenceID(role, None)


def main_image(holder: Node) -> Node | None:
    """The image by which a patient is known."""
    return holder.GetNodeReference("pet") or holder.GetNodeReference("ct")


class State:
    def __init__(self, scene: Any) -> None:
        self.scene = scene

    def singleton(self, kind: str) -> Node:
        """Closing a scene resets such a node, and opening one overwrites it."""
        node = self.scene.GetSingletonNode(_TAG, kind)
        if node is None:
            node = self.scene.CreateNodeByClass(kind)
            node.UnRegister(None)
            node.SetSingletonTag(_TAG)
            node.SetName(_TAG)
            node = self.scene.AddNode(node)
        return node

    @property
    def node(self) -> Node:
        return self.singleton(_KIND)

    def reference(self, role: str) -> Node | None:
        return self.node.GetNodeReference(role)

    def refer(self, role: str, node: Node | None) -> None:
        if node is not self.reference(role):
            self.node.SetNodeReferenceID(role, node.GetID() if node else None)
            self.node.Modified()

    def text(self, name: str) -> str:
        """A record as it is stored."""
        return self.node.GetParameter(name)

    def record(self, name: str, form: Format = storage.CHOICES) -> dict[str, Any]:
        return storage.decode(self.text(name), form)

    def store(self, name: str, record: dict[str, Any], form: Format = storage.CHOICES) -> None:
        self.node.SetParameter(name, storage.encode(record, form))

    def update(self, name: str, **changes: Any) -> None:
        self.store(name, self.record(name) | changes)

    def others(self) -> list[Node]:
        """A node for each patient who was put aside, with their records and references."""
        return [node for node in storage.nodes_of(self.scene, _KIND) if storage.role_of(node) == _ASIDE]

    def other_with(self, image: Node | None) -> Node | None:
        return next((node for node in self.others() if image and main_image(node) is image), None)

    def put_aside(self) -> None:
        """Take out all that is the patient's. It is kept for as long as their main image is in the scene."""
        image = main_image(self.node)
        holder = storage.add_own(self.scene, _ASIDE, _KIND, "RadiomicsGSP patient")
        _move_patient(self.node, holder)
        for node in self.others():
            if main_image(node) is None or (main_image(node) is image and node is not holder):
                storage.remove(node)
        self.node.Modified()

    def bring_back(self, holder: Node) -> None:
        _move_patient(holder, self.node)
        storage.remove(holder)
        self.node.Modified()
