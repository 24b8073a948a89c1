"""The options that belong to no one stage, and which options each command takes as flags and as keywords."""

import math
import re
from dataclasses import dataclass
from typing import Any, Literal

from usagecheck.analysis.product.spec import GoalSpec
from usagecheck.checking.spec import CheckSpec
from usagecheck.errors import OptionError
from usagecheck.logs.spec import LogSpec
from usagecheck.models.spec import K_FLAGS, FitSpec
from usagecheck.options import Spec, option
from usagecheck.predictors.spec import SPECS, ContextSpec, LocationSpec, NextSpec, PredictSpec, SourceSpec
from usagecheck.results.place import Place
from usagecheck.traces.spec import SliceSpec, TraceSpec

_NAMING = re.compile(r"(?is)(\s*AP\d+\s*K\s*=\s*\d+\s*|.+?)=(.*\S.*)")


@dataclass(frozen=True)
class StudySpec(Spec):
    """Where work is done and results go."""

    study: str = option("study", "Folder for fits and results.", "DIR")
    name: str | None = option(None, "What the study calls the log.", shown_default="its file's name")
    scheduler: str | None = option(None, "Read, count and fit on this Dask cluster.", "ADDRESS")


@dataclass(frozen=True)
class UserSpec(Spec):
    """What is known of users beside the log."""

    user_table: Any = option(
        None, "A table with a row for each user, for --by, --where and --measure.", "FILE"
    )


@dataclass(frozen=True)
class NameSpec(Spec):
    """The config's `[patterns]`: a name for "AP2 K=4", in place of a generated name, or for every "AP2"."""

    patterns: dict[str, str] = option({}, "Your own names for patterns.")

    pattern_name: tuple[str, ...] = option(
        (), 'Your own name for a pattern, as in "AP2 K=4=Buying".', "PATTERN=NAME"
    )

    def entries(self) -> dict[str, str]:
        found = dict(self.patterns)
        for item in self.pattern_name:
            if not (match := _NAMING.fullmatch(item)):
                raise OptionError(
                    f'--pattern-name "{item}": write the pattern, = and its name, as in "AP2=Buying".'
                )
            found[match[1]] = match[2].strip()
        return found

    def name_of(self, pattern: str, K: int, generated: str) -> str:
        given = {_folded(key): name for key, name in self.entries().items()}
        keys = map(_folded, (f"{pattern} K={K}", generated, pattern))
        return next((given[key] for key in keys if key in given), generated)


def _folded(key: str) -> str:
    return "".join(key.split()).casefold()


@dataclass(frozen=True)
class ReportSpec(Spec):
    """What the report may name, and what it leaves out."""

    show_names: tuple[str, ...] = option(
        (),
        "Show these views and segments as they are, however few users have them: a name, a glob or re:REGEX.",
        "PATTERN",
    )
    hide_leads: tuple[str, ...] = option(
        (), "Leave out a lead that is beside the point, as in loop:Results.", "KIND:VIEW"
    )


@dataclass(frozen=True)
class FitChoice(Spec):
    """Some of the study's fits. The config's `K` and `cut` say what to fit, and so have no say here."""

    K: int | None = option(None, "Take the study's fits with this many patterns.", flags=K_FLAGS)
    cut: str | None = option(None, "Take the study's fits of this cut.")
    name: str | None = option(None, "Take the study's fits of this log.")
    per: Literal["step", "session"] | None = option(
        None, "Take only the fits with a pattern for each step, or for each session."
    )
    switching: bool | None = option(None, "Take only the switching fits, or only the others.")

    def allows(self, place: Place) -> bool:
        asked = self.K, self.cut, self.name, self.per, self.switching
        found = place.K, place.cut, place.log, place.per, place.model == "switching"
        return all(wanted in (None, value) for wanted, value in zip(asked, found, strict=True))


@dataclass(frozen=True)
class RunSpec(Spec):
    """Options of a single run, which the config cannot hold."""

    for_user: tuple[str, ...] = option((), "Also answer for this user.", "ID")
    links: int = option(10, "How many transitions a ranking by sensitivity lists.", within=(1, math.inf))
    users: int | None = option(None, "Users to draw.", within=(1, math.inf), shown_default="the model's")
    days: float | None = option(
        None, "Days that each user is followed.", within=(0.001, 36_500), shown_default="the model's"
    )
    pattern: str | None = option(
        None, "List only this pattern's users: those whose largest weight it has.", "AP2"
    )
    min: float | None = option(
        None, "With --pattern, list the users who have at least this weight.", "WEIGHT", within=(0, 1)
    )
    out: str | None = option(None, "Write the report to this file, and not into the study.", "FILE.html")


CONFIGURED = (
    StudySpec,
    UserSpec,
    NameSpec,
    ReportSpec,
    LogSpec,
    TraceSpec,
    SliceSpec,
    FitSpec,
    CheckSpec,
    GoalSpec,
    *SPECS,
)
CONFIG_KEYS = {"logs", *(each.name for spec in CONFIGURED for each in spec.options())}

_STUDY, _NAMES = StudySpec.options("study"), NameSpec.options()
_READING = *LogSpec.options(), *TraceSpec.options()
_ASKING = CheckSpec.options("const", "focus", "intervals", "population", "source", "what_if")
_CHECKING = *CheckSpec.options("query"), *_ASKING, *RunSpec.options("for_user"), *FitChoice.options(), *_STUDY
_PREDICTING = (
    *PredictSpec.options("top", "scenario", "seed"),
    *SliceSpec.options("where"),
    *StudySpec.options("study", "name"),
    *_READING,
)
_PLACES = SourceSpec.options("location", "cell_size", "locations")
_POINTS = SourceSpec.options("poi", "poi_category")

_SLICING = *SliceSpec.options(), *UserSpec.options()
_COUNTING = *_SLICING, *FitChoice.options("K", "per"), *_READING, *StudySpec.options("study", "name"), *_NAMES
_SHOWN = (
    *GoalSpec.options("goal", "stages", "within", "control", "allocation", "measure", "every"),
    *ReportSpec.options(),
)
_SPLITTING = *SliceSpec.options("by"), *UserSpec.options()

SERVE = *_READING, *GoalSpec.options("goal"), *UserSpec.options(), *_STUDY
INSPECT = *GoalSpec.options("goal"), *_READING, *_SLICING, *StudySpec.options("study", "name")
INFER = *FitSpec.options(), *_SLICING, *GoalSpec.options("goal"), *_READING, *StudySpec.options(), *_NAMES
CHECK = *_CHECKING, *CheckSpec.options("model"), *StudySpec.options("scheduler")
SENSITIVITY = *_CHECKING, *RunSpec.options("links")
REPORT = *CheckSpec.options("what_if"), *_SHOWN, *_SPLITTING, *RunSpec.options("out"), *_STUDY, *_NAMES
FINDINGS = *FitChoice.options(), *_SHOWN, *_SPLITTING, *_STUDY, *_NAMES
ANALYSE = *INFER, *CheckSpec.options("properties"), *_ASKING, *_SHOWN
CONVERSION = *GoalSpec.options("goal"), *_COUNTING
FUNNEL = *GoalSpec.options("stages", "goal", "count", "within"), *_COUNTING
RETENTION = *GoalSpec.options("every"), *_COUNTING
COMPARE = (
    *GoalSpec.options("control", "goal", "stages", "allocation", "measure"),
    *CheckSpec.options("properties", "query", "const", "focus"),
    *_COUNTING,
)
TREND = (
    *GoalSpec.options("goal", "stages", "every"),
    *(each for each in _COUNTING if each.name not in ("by", "K", "per")),
)
WEIGHING = *RunSpec.options("pattern", "min"), *FitChoice.options(), *_READING, *_STUDY, *_NAMES
SESSIONS = *FitChoice.options(), *_STUDY
EVENTS = tuple(each for each in _COUNTING if each.name != "by")
MOVEMENT = *FitChoice.options(), *_STUDY
SIMULATE = *FitChoice.options(), *RunSpec.options("users", "days"), *FitSpec.options("seed"), *_STUDY
REMOVE = *FitChoice.options("K", "cut", "per", "switching"), *_STUDY
PREDICT = {
    "location": (
        *PredictSpec.options("experiment"),
        *_POINTS,
        *_PLACES,
        *LocationSpec.options(),
        *_PREDICTING,
    ),
    "next": (
        *PredictSpec.options("split"),
        *NextSpec.options(),
        *SourceSpec.options("view_attributes"),
        *_POINTS,
        *_PLACES,
        *_PREDICTING,
    ),
    "context": (
        *PredictSpec.options("split", "explain_user"),
        *ContextSpec.options(),
        *_PLACES,
        *_PREDICTING,
    ),
}
PREDICTED_ANALYSIS = *FitSpec.options("K"), *SliceSpec.options("cut")
