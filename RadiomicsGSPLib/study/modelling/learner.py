"""What every learner and every way of selecting features provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy import ndarray

    from ..statistics.folds import Splits
    from ..statistics.selection import Selection
    from .outcome import Outcome

Formula = dict[str, Any]
"""A fitted model as plain numbers, which ``formula.evaluate`` takes."""


class Learner(ABC):
    description: str
    """For the methods paragraph."""
    settings: Sequence[Any] = (None,)
    """The values of its parameter, among which the inner folds choose."""
    by_default = True
    keeps_lasso = False
    """Whether the LASSO's own weights are its model, when a LASSO selects the features."""

    @abstractmethod
    def fit(self, X: "ndarray", outcome: "Outcome", setting: Any, seed: int) -> Formula:
        """One of the forms that ``formula.scores`` takes. The higher its score, the likelier the event."""

    def draft(self, X: "ndarray", outcome: "Outcome", setting: Any, seed: int) -> Formula:
        """A fit for an inner fold, which may be a cheaper one."""
        return self.fit(X, outcome, setting, seed)


@dataclass(frozen=True)
class Selector:
    description: str = ""
    """For the methods paragraph; it follows "features were"."""
    select: "Callable[[ndarray, Outcome, Splits, int], Selection] | None" = None
    """From standardised columns, the outcome, the inner folds, and the number of covariates among the last columns.

    None selects everything.
    """
