"""Pieces of sentences."""

from collections.abc import Iterable


def listing(items: Iterable[object], most: int = 6) -> str:
    """As in "a, b and c"; a long list ends in "and 12 more"."""
    texts = [str(item) for item in items]
    if len(texts) > most:
        texts[most - 1 :] = [f"{len(texts) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))
