"""Cross-validation folds that never split a patient."""

import numpy as np

Splits = list[tuple[np.ndarray, np.ndarray]]


def rarer_class_patients(y: np.ndarray, patients: np.ndarray) -> int:
    """The events that limit a model: patients with a lesion of the less common class."""
    return min(len(np.unique(patients[y == value])) for value in (0, 1))


def patient_splits(
    y: np.ndarray, patients: np.ndarray, folds: int, seed: int | list[int], sites: np.ndarray | None = None
) -> Splits:
    """Training and test rows of each fold, stratified by the 0/1 outcome and then by site.

    Patients are sorted into negative, mixed and positive, shuffled within those, and dealt out like cards. Unlike
    ``StratifiedGroupKFold`` this puts both classes in every fold whenever that is possible.
    """
    _, first, codes = np.unique(patients, return_index=True, return_inverse=True)
    stratum = (np.bincount(codes, y) > 0).astype(int) - (np.bincount(codes, 1 - y) > 0)
    site = np.zeros(len(first)) if sites is None else np.unique(sites, return_inverse=True)[1][first]
    order = np.lexsort((np.random.default_rng(seed).random(len(first)), site, stratum))
    fold = (np.argsort(order) % folds)[codes]
    return [(np.flatnonzero(fold != one), np.flatnonzero(fold == one)) for one in range(folds)]


def inner_splits(y: np.ndarray, patients: np.ndarray, most: int, seed: int) -> Splits:
    """Folds for tuning within a training set: fewer than ``most`` when events are few."""
    events = rarer_class_patients(y, patients)
    if events < 2:
        raise ValueError("Tuning needs two or more patients of each class.")
    return patient_splits(y, patients, min(most, events), seed)
