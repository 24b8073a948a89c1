"""The options of the predictors."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from usagecheck.errors import OptionError
from usagecheck.options import Spec, listed, option, seed_option

EXPERIMENTS = ("time", "sparsity", "users", "resolution", "cold-start", "popular")
WEIGHTS = ("smoothing", "ridge", "alpha", "beta")
_WEIGHT = 0, 1_000_000  # the limits of each


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise OptionError(rule)


def _per_user(default: bool) -> bool:
    shown = "per-user" if default else "pooled"
    return option(
        default, "A model each, or one for all.", flags=("--per-user/--pooled",), shown_default=shown
    )


def _habits() -> bool:
    return option(True, "Blend the paper's model with what the log itself shows.")


@dataclass(frozen=True)
class PredictSpec(Spec):
    """What is asked of a predictor, whichever it is."""

    top: int | None = option(
        None,
        "How many views to rank, and to evaluate.",
        within=(1, math.inf),
        shown_default="4 for next, else 5",
    )
    scenario: tuple[str, ...] = option(
        (),
        "What --traces supposes. Columns combine; a second value of a column makes a second log.",
        "COLUMN=VALUE",
    )
    split: Literal["time", "user-time", "folds"] = option(
        "time", "Hold out the log's latest fifth, each user's, or each of ten folds."
    )
    experiment: tuple[str, ...] = option(
        ("time",), f"What --evaluate holds out: {', '.join(EXPERIMENTS)} or all.", "NAME"
    )
    explain_user: str | None = option(None, "Explain this user's tree, not everybody's.", "ID")
    seed: int = seed_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in self.experiments():
            choices = ", ".join(EXPERIMENTS)
            _require(
                name in EXPERIMENTS, f'--experiment: there is no "{name}". Choose from {choices} or all.'
            )

    def experiments(self, with_coordinates: bool = True) -> tuple[str, ...]:
        names = [name.lower() for name in listed(self.experiment)] or ["time"]
        if "all" in names:
            return tuple(name for name in EXPERIMENTS if with_coordinates or name != "resolution")
        return tuple(dict.fromkeys(names))


@dataclass(frozen=True)
class SourceSpec(Spec):
    """Where events happen, and the tables that describe places and views: each a path or a DataFrame."""

    poi: Any = option(None, "Points of interest: counts by location, or points on the map.", "FILE")
    poi_category: str | None = option(None, "Each point's category, unless the header shows it.", "COLUMN")
    locations: Any = option(None, "A table of location, latitude and longitude.", "FILE")
    view_attributes: Any = option(None, "A table of view and attributes, such as category.", "FILE")
    location: str | None = option(None, "Where each event happened, unless the header shows it.", "COLUMN")
    cell_size: float | None = option(
        None, "Use squares of the map as locations.", "METRES", within=(10, 1_000_000)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(None in (self.location, self.cell_size), "Give --location or --cell-size, not both.")


@dataclass(frozen=True)
class LocationSpec(Spec):
    """The weights of the location paper's equations 7 and 8."""

    periods: int = option(24, "Equal parts of the day.")
    factors: int = option(48, "Latent features, the paper's K.", within=(1, 256))
    alpha: float = option(5.0, "Weight of the points of interest.", within=_WEIGHT)
    beta: float = option(1.0, "Weight of the users that locations share.", within=_WEIGHT)
    # Each λ of equation 7; that of L2 is ten times this.
    ridge: float = option(0.003, "Penalty on large factors.", within=_WEIGHT)
    # Equation 8's λ1, λ2.
    smoothing: float = option(1.0, "Penalty on change between periods.", within=_WEIGHT)
    unused_weight: float = option(0.3, "Weight of a view's not being used; the paper's is 0.", within=_WEIGHT)
    epochs: int = option(30, "Passes over the data.", within=(1, math.inf))
    exclude_top: int = option(0, "Leave out so many of the most used views.", within=_WEIGHT)
    tune: tuple[str, ...] = option(
        ("smoothing", "ridge"), "Weights to validate, unless given: a list, all or none.", "WEIGHTS"
    )
    habits: bool = _habits()

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(
            self.periods >= 1 and 24 % self.periods == 0,
            f"--periods must divide the 24 hours evenly (1, 2, 3, 4, 6, 8, 12 or 24), and {self.periods} does not.",
        )
        for name in self.tuned():
            _require(
                name in WEIGHTS,
                f'--tune: there is no "{name}". Choose from {", ".join(WEIGHTS)}, all or none.',
            )

    def tuned(self) -> tuple[str, ...]:
        names = [name.lower() for name in listed(self.tune)]
        return WEIGHTS if "all" in names else tuple(name for name in names if name != "none")


@dataclass(frozen=True)
class NextSpec(Spec):
    """The next-view predictor."""

    scale: Literal["hour", "interval"] = option("hour", "Time by the hour, or by the quarter of a day.")
    per_user: bool = _per_user(False)
    dimensions: int = option(48, "Length of an embedding.", within=(2, 512))
    habits: bool = _habits()


@dataclass(frozen=True)
class ContextSpec(Spec):
    """The context predictor."""

    context: tuple[str, ...] = option(
        (),
        "The log's columns to go by; also hour, weekday, location and previous. Repeat, or use commas.",
        "COLUMNS",
    )
    per_user: bool = _per_user(True)
    components: int | None = option(
        None, "Principal components.", within=(1, math.inf), shown_default="by validation"
    )
    rotation: bool = option(True, "Also try the components turned towards the columns.")
    trees: int = option(1, "Trees, each on its own part of the events; the paper tries 10.", within=(1, 100))
    drop_incomplete: bool = option(False, "Leave out events with a missing value, as the paper does.")
    habits: bool = _habits()


SPECS = (PredictSpec, SourceSpec, LocationSpec, NextSpec, ContextSpec)
