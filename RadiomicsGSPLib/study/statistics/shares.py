"""95% intervals of a share. The number of cases need not be whole."""

from typing import Any

import numpy as np
from scipy.special import betaincinv


def wilson_bounds(share: Any, spread: Any) -> tuple[Any, Any]:
    """``spread`` is z² over the number of cases."""
    centre, half = share + spread / 2, np.sqrt(np.maximum(spread * share * (1 - share) + spread**2 / 4, 0))
    return (centre - half) / (1 + spread), (centre + half) / (1 + spread)


def clopper_pearson_bounds(share: Any, cases: Any) -> tuple[np.ndarray, np.ndarray]:
    yes, no = share * cases, (1 - share) * cases
    low = np.where(yes > 1e-9, betaincinv(np.maximum(yes, 1e-9), no + 1, 0.025), 0)
    return low, np.where(no > 1e-9, betaincinv(yes + 1, np.maximum(no, 1e-9), 0.975), 1)
