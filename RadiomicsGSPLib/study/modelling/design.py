"""From a table and the options to what is fitted: the rows, the folds and the candidate models."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import msgspec
import numpy as np

from ...core.notes import Option
from ...io.tables import TableSource
from ..statistics.folds import Splits
from ..table.lesions import Lesions
from ..table.reading import read_lesions
from ..table.repeats import is_crossed_by
from . import inputs
from .baselines import CLINICAL, SITE, Baselines, read_baselines
from .covariates import Covariate, by_frequency, covariate_values, indicators
from .cross_validation import Candidate, Candidates, fold_numbers, repeated_splits
from .kinds import kind_asked_for
from .learning import Dataset, Steps
from .options import ModelOptions
from .outcome import Outcome
from .reliability import Reliability
from .resampling import Resampler
from .sites import named_site, site_column, within_sites

NESTED = "nested"
"""The feature set of the regression on all features, the baselines and the site. It shows what the features add."""


@dataclass(frozen=True, eq=False)
class Design:
    lesions: Lesions
    """Under all ``levels``."""
    options: ModelOptions
    """With the defaults that depend on the outcome and the table."""
    levels: inputs.Levels
    outcome: Outcome
    """Of each lesion once, in the order of any level's rows; so are the resampler's patients and the ``sites``."""
    sites: np.ndarray | None
    can_judge: bool
    """False if the outcome cannot be told from the site."""
    splits: list[Splits]
    resampler: Resampler
    feature_sets: dict[str, np.ndarray]
    baselines: Baselines
    not_harmonised: list[str]
    robust: np.ndarray | None
    """As a ``Candidate`` has it, for all features."""

    @classmethod
    def read(cls, table: TableSource, options: ModelOptions) -> Self:
        kind = kind_asked_for(options)
        named = [options.by, options.combat, named_site(options), *options.covariates, *options.icc_by]
        lesions = read_lesions(table, options, [*kind.columns(options), *named])
        options = msgspec.structs.replace(
            options,
            by=options.by or next((name for name in ("method", "reader") if is_crossed_by(lesions, name)), None),
            classifiers=options.classifiers or tuple(name for name, one in kind.learners.items() if one.by_default),
        )
        reliability = Reliability.read(lesions, options)
        lesions, levels = inputs.rows_with_outcome(lesions, kind, options)
        rows = next(iter(levels.values()))
        lesions, people = inputs.people(lesions)
        outcome = kind.read(lesions.take(rows), options)
        site = site_column(lesions.take(rows), outcome, options)
        sites = lesions.levels(site)[rows] if site else None
        combat = lesions.take(rows).sites(options.combat) if options.combat else None
        splits = repeated_splits(lesions, Dataset(lesions.values[rows], outcome, people[rows], combat), sites, options)
        options = msgspec.structs.replace(
            options,
            site=site,
            folds=len(splits[0]),
            repeats=len(splits),
            icc_by=tuple(reliability.repeats) if reliability else (),
        )
        resampler = Resampler(people[rows], fold_numbers(splits, len(rows)), options.seed)
        lesions, outcome, can_judge = within_sites(lesions, rows, outcome, resampler.folds, options)
        if not outcome.pair_count(resampler.folds):
            raise lesions.refusal("no test fold has two patients whose outcomes can be ranked. Use fewer, larger ones.")
        lesions, not_harmonised = inputs.harmonisable(lesions, options.combat, levels)
        lesions, sets = inputs.feature_sets(inputs.mostly_filled(lesions), options.feature_sets)
        lesions, baselines = read_baselines(lesions, options, kind.columns(options))
        robust = None
        if reliability:
            lesions, sets, robust = _robust(lesions, rows, sets, splits, reliability)
        found = outcome, sites, can_judge, splits, resampler, sets, baselines, not_harmonised, robust
        return cls(lesions, options, levels, *found)

    @property
    def combined_sets(self) -> list[str]:
        """With covariates, each feature set once more: with them, volume and SUVmax."""
        return [f"{name}+{CLINICAL}" for name in self.feature_sets if self.options.covariates]

    @property
    def baseline_columns(self) -> dict[str, list[str]]:
        """Of each feature set that has no radiomics."""
        columns = {name: [one["name"] for one in own] for name, own in self.baselines.models.items()}
        site = self.options.site
        return columns | ({SITE: [site]} if site and not self.options.leave_one_site_out else {})

    @cached_property
    def candidates(self) -> Candidates:
        options, every = self.options, self.baselines.every
        steps = Steps(options.classifiers, options.selector, options.redundancy, options.seed)
        regression = replace(steps, learners=(self.outcome.baseline_learner,), recalibrate=False)
        candidates: Candidates = {}
        for method in self.levels:
            for name, covariates in self.baselines.models.items():
                candidates[method, name] = self._candidate(method, [], replace(regression, selector="none"), covariates)
            if SITE in self.baseline_columns:
                candidates[method, SITE] = self._candidate(method, [], replace(regression, selector="none"), [], True)
            for name, features in self.feature_sets.items():
                candidates[method, name] = self._candidate(method, list(features), steps, [])
            for name, features in zip(self.combined_sets, self.feature_sets.values(), strict=False):
                candidates[method, name] = self._candidate(method, list(features), steps, every)
            if every:
                candidates[method, NESTED] = self._candidate(method, self.used_features, regression, every, True)
        return candidates

    @property
    def used_features(self) -> list[int]:
        return np.unique(np.hstack(list(self.feature_sets.values()))).tolist()

    def _candidate(
        self, method: str, features: list[int], steps: Steps, covariates: list[Covariate], with_site: bool = False
    ) -> Candidate:
        lesions, combat = self.lesions.take(self.levels[method]), self.options.combat
        terms = [covariate_values(covariates, lesions)]
        if with_site and self.sites is not None and not self.options.leave_one_site_out:
            terms.append(indicators(self.sites, by_frequency(self.sites)))
        dataset = Dataset(
            lesions.values[:, features],
            self.outcome,
            self.resampler.patients,
            lesions.groups(combat) if combat and features else None,
            np.hstack(terms),
        )
        robust = None if self.robust is None else self.robust[:, features]
        return Candidate([lesions.names[one] for one in features], dataset, steps, covariates, robust)


def _robust(
    lesions: Lesions, rows: np.ndarray, sets: dict[str, np.ndarray], splits: list[Splits], reliability: Reliability
) -> tuple[Lesions, dict[str, np.ndarray], np.ndarray]:
    """Without the sets that no model could be saved of; and each training set's robust features."""
    training = [*(rows[train] for repeat in splits for train, _ in repeat), rows]
    robust = np.array([reliability.robust(lesions.patients[own], lesions.names) for own in training])
    values = {"least": reliability.least, "min_icc": Option("min_icc")}
    if not (left := {name: own for name, own in sets.items() if robust[-1, own].any()}):
        raise lesions.refusal("no feature has an ICC of {least:g}. Lower {min_icc}.", code="none_robust", **values)
    if skipped := [name for name in sets if name not in left]:
        note = "The {sets} features were skipped: none has an ICC of {least:g}."
        lesions = lesions.noting(note, code="none_robust", sets=skipped, **values)
    return lesions, left, robust
