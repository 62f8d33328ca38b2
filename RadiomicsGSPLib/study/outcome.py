"""A column of two classes, as 0 and 1."""

import numpy as np

from ..core.errors import suggest
from ..core.text import listing
from ..io.tables import parse_number
from .lesions import Lesions

_POSITIVE_OF = {"0": "1", "no": "yes", "n": "y", "false": "true", "low": "high", "negative": "positive"}


def _class_of(text: str) -> str:
    """One spelling for 1 and 1.0, or Yes and yes; empty if missing. "None" is a class, as in none/metastasis."""
    number = parse_number(text)
    if number is None or text.casefold() == "none":
        return text.casefold()
    return "" if np.isnan(number) else f"{number:g}"


def outcome_classes(lesions: Lesions, column: str) -> np.ndarray:
    return np.array([_class_of(text) for text in lesions.texts(column)], dtype=object)


def name_classes(lesions: Lesions, column: str, positive: object) -> tuple[str, str]:
    """The negative and the positive class. Which is positive must be given unless the pair is a customary one."""
    texts = outcome_classes(lesions, column)
    classes = sorted(set(texts), key=lambda name: (-(texts == name).sum(), name))
    if len(classes) != 2:
        where = f", the rarest on {lesions.lines(texts == classes[-1])}" if len(classes) > 2 else ""
        raise lesions.refusal(
            f"the outcome '{column}' must have two classes, but has {len(classes)}: {listing(classes)}{where}. "
            "Recode it, and leave unknown outcomes empty."
        )
    if positive is None:
        positive = next((_POSITIVE_OF[name] for name in classes if _POSITIVE_OF.get(name) in classes), None)
    if positive is None:
        raise lesions.refusal(
            f"is the positive class of '{column}' '{classes[0]}' or '{classes[1]}'? Say so with --positive."
        )
    chosen = _class_of(str(positive).strip())
    if chosen not in classes:
        raise lesions.refusal(f"'{column}' is never '{positive}'. {suggest(chosen, classes)}")
    return classes[1 - classes.index(chosen)], chosen
