"""The learners and selectors. Each is defined here and nowhere else.

The options list their names, so NumPy and scikit-learn are imported only when one is fitted.
"""

from typing import TYPE_CHECKING, Any

from .learner import Formula, Learner, Selector

if TYPE_CHECKING:
    from numpy import ndarray

    from ..statistics.folds import Splits
    from ..statistics.selection import Selection
    from .outcome import Outcome


def linear(weights: "ndarray", intercept: float) -> Formula:
    import numpy as np

    return {"layers": [(weights.reshape(-1, 1), np.array([intercept]))]}


class Regression(Learner):
    keeps_lasso = True

    def __init__(self, name: str, by_default: bool) -> None:
        self.description, self.by_default = f"{name} regression", by_default

    def fit(self, X: "ndarray", outcome: "Outcome", setting: Any, seed: int) -> Formula:
        from ..statistics.regression import ridge_fit

        if X.shape[1] <= len(X):
            return linear(*ridge_fit(outcome.likelihood(), X))
        from numpy.linalg import qr

        basis, reduced = qr(X.T)  # the solution is a combination of the rows
        weights, intercept = ridge_fit(outcome.likelihood(), reduced.T)
        return linear(basis @ weights, intercept)


class Discriminant(Learner):
    description = "linear discriminant analysis with Ledoit–Wolf shrinkage"

    def fit(self, X: "ndarray", outcome: "Outcome", setting: Any, seed: int) -> Formula:
        """A feature without spread inside the classes is perfect, so the covariance is kept from being singular."""
        import numpy as np
        from sklearn.covariance import ledoit_wolf_shrinkage

        y = outcome.y
        means = np.array([X[y == 0].mean(axis=0), X[y == 1].mean(axis=0)])
        sd = np.maximum((X - means[y]).std(axis=0), 1e-3)
        within = (X - means[y]) / sd
        shrinkage = max(ledoit_wolf_shrinkage(within, assume_centered=True), 1e-6) if within[:, 1:].any() else 1
        _, singular, axes = np.linalg.svd(within, full_matrices=False)
        variances, gap = (1 - shrinkage) * singular**2 / len(X) + shrinkage, (means[1] - means[0]) / sd
        weights = (gap / shrinkage + (axes @ gap) * (1 / variances - 1 / shrinkage) @ axes) / sd
        return linear(weights, np.log(y.mean() / (1 - y.mean())) - weights @ means.mean(axis=0))


class SupportVectors(Learner):
    settings = (0.1, 1, 10)

    def __init__(self, kernel: str, adjective: str) -> None:
        self.kernel = kernel
        self.description = f"a {adjective} support vector machine (C tuned among 0.1, 1 and 10)"

    def fit(self, X: "ndarray", outcome: "Outcome", setting: Any, seed: int) -> Formula:
        """The classes weigh the same. Otherwise the best margin often ignores the rarer one, and ranks at random."""
        from sklearn.svm import SVC

        gamma, share = 1 / X.shape[1], outcome.y.mean()
        balance = 0.5 / (outcome.y * share + (1 - outcome.y) * (1 - share))
        svm = SVC(C=setting, kernel=self.kernel, gamma=gamma, max_iter=10**6).fit(X, outcome.y, balance)
        if self.kernel == "linear":
            return linear(svm.coef_, svm.intercept_[0])
        return {"centres": svm.support_vectors_, "gamma": gamma} | linear(svm.dual_coef_, svm.intercept_[0])


class Neighbours(Learner):
    description, settings = "k nearest neighbours (k tuned among 5, 9 and 15)", (5, 9, 15)

    def fit(self, X: "ndarray", outcome: "Outcome", setting: Any, seed: int) -> Formula:
        return {"k": max(min(setting, len(X) // 2), 1), "points": X, "classes": outcome.y}


class Forest(Learner):
    description = "a random forest (100 trees)"

    def fit(self, X: "ndarray", outcome: "Outcome", setting: Any, seed: int, count: int = 100) -> Formula:
        """On so few rows, ``RandomForestClassifier`` spends most of its time in copying and checking each tree."""
        import numpy as np
        from sklearn.tree import DecisionTreeRegressor

        rng, X, y, trees = np.random.RandomState(seed), X.astype(np.float32), outcome.y.astype(float), []
        grower = DecisionTreeRegressor(max_features="sqrt", random_state=rng)  # on 0 and 1, variance is Gini impurity
        for rows in rng.randint(len(X), size=(count, len(X))):
            tree = grower.fit(X[rows], y[rows], check_input=False).tree_
            splits = [tree.feature, tree.threshold, tree.children_left, tree.children_right]
            trees.append([*splits, tree.value[:, 0, 0] / count])
        return {"trees": trees, "logit": False}

    def draft(self, X: "ndarray", outcome: "Outcome", setting: Any, seed: int) -> Formula:
        return self.fit(X, outcome, setting, seed, 50)


class AdaBoost(Learner):
    description = "AdaBoost (50 stumps)"

    def fit(self, X: "ndarray", outcome: "Outcome", setting: Any, seed: int) -> Formula:
        """Freund and Schapire's: each stump is the split of least weighted error. Columns are sorted once for all."""
        import numpy as np

        X, signs = X.astype(np.float32).astype(float), 2.0 * outcome.y - 1
        order, ordered = X.argsort(axis=0, kind="stable"), np.sort(X, axis=0)
        can_split, weights, trees = np.diff(ordered, axis=0) > 0, np.full(len(X), 1 / len(X)), []
        for _ in range(50):
            edges = can_split * (weights @ signs - 2 * (weights * signs)[order].cumsum(axis=0)[:-1])
            row, column = divmod(int(np.abs(edges).argmax()), X.shape[1])
            threshold, vote = ordered[row : row + 2, column].mean(), np.arctanh(edges[row, column].clip(-0.999, 0.999))
            stump = [column, -2, -2], [threshold, -2, -2], [1, -1, -1], [2, -1, -1], [0, -2 * vote, 2 * vote]
            trees.append(list(map(np.array, stump)))
            if not 0 < abs(edges[row, column]) < 1 - 1e-9:
                break
            weights *= np.exp(-vote * signs * np.where(X[:, column] <= threshold, -1, 1))
            weights /= weights.sum()
        return {"trees": trees, "logit": True}


class Network(Learner):
    description = "a neural network (one hidden layer of 8 units, L2 penalty 1)"

    def fit(self, X: "ndarray", outcome: "Outcome", setting: Any, seed: int, steps: int = 200) -> Formula:
        from sklearn.neural_network import MLPClassifier

        network = MLPClassifier((8,), solver="lbfgs", alpha=1.0, max_iter=steps, random_state=seed).fit(X, outcome.y)
        return {"layers": list(zip(network.coefs_, network.intercepts_, strict=True))}

    def draft(self, X: "ndarray", outcome: "Outcome", setting: Any, seed: int) -> Formula:
        return self.fit(X, outcome, setting, seed, 25)


CLASSIFIERS = {
    "lda": Discriminant(),
    "svm-linear": SupportVectors("linear", "linear"),
    "svm-rbf": SupportVectors("rbf", "radial-basis"),
    "knn": Neighbours(),
    "random-forest": Forest(),
    "adaboost": AdaBoost(),
    "neural-network": Network(),
    "logistic": Regression("logistic", by_default=False),
}
SURVIVAL_LEARNERS = {"cox": Regression("Cox", by_default=True)}


def _lasso(X: "ndarray", outcome: "Outcome", inner: "Splits", fixed: int) -> "Selection":
    from ..statistics.selection import by_lasso

    return by_lasso(outcome.likelihood(), X, inner, fixed)


def _point_biserial(X: "ndarray", outcome: "Outcome", inner: "Splits", fixed: int) -> "Selection":
    import numpy as np

    from ..statistics.selection import Selection, by_point_biserial

    features, fits = X[:, : X.shape[1] - fixed], [np.arange(len(X)), *(train for train, _ in inner)]
    kept = [by_point_biserial(features[rows], outcome.y[rows]) for rows in fits]
    return Selection(np.pad(kept, ((0, 0), (0, fixed)), constant_values=True))


_LASSO = "selected by L1-penalised {} regression (LASSO), its penalty chosen by the deviance in the inner folds"
SELECTORS = {
    "lasso": Selector(_LASSO.format("logistic"), _lasso),
    "point-biserial": Selector(
        "added to a logistic regression in order of their point-biserial correlation for as long as its p-value fell",
        _point_biserial,
    ),
    "none": Selector(),
}
SURVIVAL_SELECTORS = {"lasso": Selector(_LASSO.format("Cox"), _lasso), "none": Selector()}
