"""Taking up what the user has loaded elsewhere in Slicer."""

from . import segments, volumes
from .images import Images
from .space import Node
from .state import patients_nodes


class Adopter:
    """Each node is offered once, so that one which the user has put away stays away."""

    def __init__(self, bench: Images) -> None:
        self.bench, self._seen, self._before_import = bench, set[str](), dict[str, Node | None]()

    def _new(self) -> tuple[list[Node], list[Node]]:
        """The volumes and the segmentations that have come since the last look."""
        present = volumes.candidates(self.bench.scene), segments.segmentations(self.bench.scene)
        images, drawn = ([node for node in own if node.GetID() not in self._seen] for own in present)
        self._seen |= {node.GetID() for node in (*images, *drawn)}
        return images, drawn

    def adopt(self) -> bool:
        """Fill the empty roles, but never with what is another patient's; says whether an image was chosen."""
        bench, (images, drawn) = self.bench, self._new()
        taken = {node for other in bench.state.others() for node in patients_nodes(other).values()}
        unused = [node for node in images if node not in (bench.pet, bench.ct, *taken)]
        chosen = {role: node for role, node in bench.assign(unused).items() if not bench.state.reference(role)}
        drawn = [node for node in drawn if segments.ids_of(node) and not {node, segments.drawn_on(node)} & taken]
        if drawn and not (bench.segmentation and segments.ids_of(bench.segmentation)):
            bench.use(segmentation=drawn[-1])
        if chosen:
            bench.use(**chosen)
        return bool(chosen)

    def forget(self) -> None:
        """The scene is being closed."""
        self._seen.clear()

    def before_import(self) -> None:
        """The scene that is opened would overwrite this patient's records."""
        self._before_import = {"pet": self.bench.pet, "ct": self.bench.ct}
        if self.bench.chosen:
            self.bench.leave()

    def after_import(self) -> None:
        """A scene that was saved with the module's choices keeps them. After any other, the patient returns."""
        if self.bench.chosen:
            self._new()
        elif any(self._before_import.values()):
            self.bench.use(**self._before_import)
        self._before_import = {}
