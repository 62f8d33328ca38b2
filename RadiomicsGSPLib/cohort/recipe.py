"""All that decides a batch's numbers, apart from its files."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from ..core.errors import SettingsError
from ..core.image import SUV_UNITS, Image
from ..core.settings import Settings
from ..core.settings.loading import suv_kind
from ..core.settings.model import Overrides, Source
from ..core.version import __version__

MAX_PERTURBATIONS = 1000


@dataclass(frozen=True)
class Recipe:
    choices: dict[tuple[str, bool], Settings | str]
    """By an image's unit and whether it is a single slice: its settings, or why it can have none."""
    suv: str
    perturb: int
    seed: int
    version: str = __version__

    @classmethod
    def resolve(cls, preset: str | None, source: Source, overrides: Overrides, perturb: int, seed: int) -> Self:
        """Settle the settings now for every kind of image, so that a file edited during the run changes nothing."""
        if not 0 <= perturb <= MAX_PERTURBATIONS or seed < 0:
            raise SettingsError(f"perturb must be from 0 to {MAX_PERTURBATIONS}, and the seed must not be negative.")
        suv = suv_kind(source, overrides)
        choices: dict[tuple[str, bool], Settings | str] = {}
        for flat, unit in product((False, True), ("", suv, "HU")):
            try:
                example = Image(np.zeros((2, 2, 1 if flat else 2)), np.eye(4), unit)
                choices[unit, flat] = Settings.load(preset, source, overrides, example)
            except SettingsError as error:
                choices[unit, flat] = str(error)
        recipe = cls(choices, suv, perturb, seed)
        if not recipe.possible:
            raise SettingsError(choices["", False])
        return recipe

    @property
    def possible(self) -> list[Settings]:
        return [choice for choice in self.choices.values() if isinstance(choice, Settings)]

    def settings_for(self, image: Image) -> Settings:
        unit = self.suv if image.unit in SUV_UNITS else image.unit if image.unit == "HU" else ""
        choice = self.choices[unit, 1 in image.array.shape]
        if isinstance(choice, str):
            raise SettingsError(choice)
        return choice
