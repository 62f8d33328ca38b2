"""What the module keeps in the scene: versioned records, and the nodes that it owns."""

import json
from typing import Any

from RadiomicsGSPLib.core.errors import InputError

from .space import Node

FORMAT_VERSION = 1
_ROLE = "RadiomicsGSP.Role"


def encode(record: dict[str, Any]) -> str:
    return json.dumps({"version": FORMAT_VERSION, "record": record}, default=lambda number: number.tolist())


def decode(text: str | None) -> dict[str, Any]:
    """The record, or an empty one where nothing is stored."""
    if not text:
        return {}
    stored = json.loads(text)
    if stored["version"] > FORMAT_VERSION:
        raise InputError(
            f"This scene was saved by a newer RadiomicsGSP (format {stored['version']}; this one reads "
            f"{FORMAT_VERSION}). Update the extension."
        )
    return stored["record"]


def nodes_of(scene: Any, kind: str) -> list[Node]:
    return [scene.GetNthNodeByClass(index, kind) for index in range(scene.GetNumberOfNodesByClass(kind))]


def role_of(node: Node) -> str:
    return node.GetAttribute(_ROLE) or ""


def owned(scene: Any, prefix: str = "") -> list[Node]:
    """Our nodes whose role starts so."""
    nodes = scene.GetNodes()
    nodes = [nodes.GetItemAsObject(index) for index in range(nodes.GetNumberOfItems())]
    return [node for node in nodes if role_of(node) and role_of(node).startswith(prefix)]


def own(scene: Any, role: str, kind: str, name: str) -> Node:
    """The scene's one node for a role, made on first use. Using it again is what keeps the scene free of litter."""
    found = [node for node in owned(scene, role) if role_of(node) == role]
    for extra in found[1:]:  # from a scene that was imported into this one
        remove(extra)
    if found:
        found[0].SetName(name)
        return found[0]
    node = scene.CreateNodeByClass(kind)
    node.UnRegister(None)
    node.SetName(name)
    node.SetAttribute(_ROLE, role)
    return scene.AddNode(node)


def remove(node: Node) -> None:
    """Remove a node with its display and storage nodes."""
    scene = node.GetScene()
    helpers = [
        node.GetNthNodeReference(role, index)
        for role in ("display", "storage")
        for index in range(node.GetNumberOfNodeReferences(role))
    ]
    for each in (node, *helpers):
        if each and each.GetScene():
            scene.RemoveNode(each)


def disown(scene: Any, prefix: str) -> None:
    for node in sorted(owned(scene, prefix), key=lambda node: node.IsA("vtkMRMLColorNode")):  # legends use colours
        remove(node)
