"""The goal, and what else the report counts. A study remembers what `infer`, `analyse` or `report` was last given."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from usagecheck.analysis.product.spec import GoalSpec
from usagecheck.logs.spec import NONE
from usagecheck.options import listed
from usagecheck.study.job import Job

LAST_ASKED = "last-asked"  # its key in the study
_REMEMBERED = *(each.name for each in GoalSpec.options() if each.name != "count"), "by"
_GOES_WITH = {"by": ("control", "allocation", "measure"), "goal": ("stages", "within")}


def asked_options(job: Job) -> dict[str, Any]:
    """Flags win over the config, and that over what is remembered."""
    options = _still_holding(job) | job.options
    return without_none({name: options[name] for name in _REMEMBERED if name in options})


def goal_spec(job: Job) -> GoalSpec:
    """For a counting command. Of what is remembered it takes only the goal, and only for the study's own log."""
    remembered = (
        {}
        if "logs" in job.given or {"goal", "stages"} & job.options.keys()
        else job.store.get(LAST_ASKED) or {}
    )
    options = {name: value for name, value in remembered.items() if name == "goal"} | job.options
    return GoalSpec.of(without_none(options))


def remember(job: Job, *names: str) -> None:
    """Those of these options, or else of all, that the job has as flags."""
    given = {name: _plain(job.given[name]) for name in names or _REMEMBERED if name in job.given}
    if given and job.store.writable:
        job.store.put(LAST_ASKED, without_none(_still_holding(job) | given))


def _still_holding(job: Job) -> dict[str, Any]:
    """What is remembered, without what goes with an option that is now given anew."""
    remembered = job.store.get(LAST_ASKED) or {}
    changed = (
        name for name in _GOES_WITH if name in job.given and _plain(job.given[name]) != remembered.get(name)
    )
    stale = {each for name in changed for each in _GOES_WITH[name]}
    return {name: value for name, value in remembered.items() if name not in stale}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, timedelta):
        return GoalSpec.options("within")[0].read(value)
    return (
        [str(item) for item in value]
        if isinstance(value, Iterable) and not isinstance(value, str)
        else str(value)
    )


def without_none(options: Mapping[str, Any]) -> dict[str, Any]:
    """The value `none` unsets an option, but for the control, which may be called so."""
    return {
        name: value
        for name, value in options.items()
        if name == "control" or name not in _REMEMBERED or _plain(value) not in (NONE, [NONE])
    }


def wanted_events(job: Job) -> tuple[str, ...]:
    """The goals and stages. A custom event among them is kept without being asked."""
    spec = goal_spec(job)
    items = [*spec.goal, *spec.stages]
    return tuple(dict.fromkeys([*items, *(part for item in listed(items) for part in item.split("|"))]))
