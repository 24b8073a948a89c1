"""Which column plays which role: as the options say, else as the format or export does, else by name."""

import re
from dataclasses import dataclass, field

from usagecheck.errors import LogError
from usagecheck.logs.columns.exports import Export
from usagecheck.logs.columns.fields import FieldFinder
from usagecheck.logs.columns.header import (
    NOTHING,
    PEOPLE,
    PREDICTED,
    TIME_LIKE,
    plain_name,
    usual_column,
    usual_columns,
)
from usagecheck.logs.columns.spelling import recognise
from usagecheck.logs.conditions import Condition
from usagecheck.logs.spec import NONE, LogSpec
from usagecheck.results.notes import warning

_ROLES = ("user", "time", "view", "session", "event_id", "first_seen", "utc_offset", "anonymous", "lifecycle")
_DATE_AND_CLOCK = re.compile(r"\d+[-/.]\w+[-/.]\d+.*\d:\d")
_CLOCK_ONLY = re.compile(r"\d\d?:\d\d?[\d:.,]*\s*([ap]\.?m\.?)?\s*(Z|UTC|[+-][\d:]+)?$", re.IGNORECASE)
_MOST_RIVALS = 12


@dataclass(frozen=True)
class Rivals:
    """The other columns that could play a role which was guessed."""

    named: tuple[str, ...] = ()  # their names suggest it, the likeliest first
    others: tuple[str, ...] = ()


@dataclass(frozen=True)
class ColumnRoles:
    roles: dict[str, str]  # those that the file has; ready-made counts have `target` and `count`
    given: frozenset[str]  # the roles that options named
    export: Export | None = None
    rivals: dict[str, Rivals] = field(default_factory=dict)  # for the user and the view, if they were guessed


def choose_roles(fields: FieldFinder, spec: LogSpec, extra: tuple[str, ...] = ()) -> ColumnRoles:
    """A column of counts that is among the `extra` ones is for the caller to apply, as a predictor does."""
    table = fields.table
    given = {role: getattr(spec, role) for role in _ROLES if getattr(spec, role) is not None}
    given = {role: name for role, name in given.items() if role not in table.settled}
    export = None if table.settled else recognise(fields, spec)
    roles = dict(table.roles)
    if export:
        roles |= {role: getattr(export, role) for role in _ROLES if getattr(export, role, None)}
    if "user" in given:  # that column says who is who, unless --anonymous adds to it
        roles["anonymous"] = NONE
    roles |= given
    guessed = [role for role in ("user", "view") if role not in roles and export is None]
    if export is None:
        roles = _as_counts(fields, roles, spec) or _by_name(fields, roles, spec)
    elif export.kind and "view" not in roles and (name := _view_beside(fields, export)):
        roles["view"] = name
    for role in ("user", "view"):
        if roles.get(role, NONE).casefold() == NONE and not (role == "view" and export and export.kind):
            raise _not_found(fields, role)
    roles = {role: name for role, name in roles.items() if name.casefold() != NONE or name in fields.names}
    counts_are_used = "count" in roles or table.settled or spec.count_column in extra
    if (spec.count_column or NONE).casefold() != NONE and not counts_are_used:
        raise LogError(
            f"--count-column is for paths and ready-made counts, but {table.name} has a row for each event."
        )
    if "lifecycle" in roles and _has_a_use(fields, roles, spec):
        del roles["lifecycle"]
    rivals = {} if "count" in roles else {role: _rivals(fields, roles, role) for role in guessed}
    return ColumnRoles(roles, frozenset(given), export, rivals)


def _view_beside(fields: FieldFinder, export: Export) -> str | None:
    """A query may have put the view in a column of its own naming."""
    if any(map(fields.seen_of, [*export.views.values(), export.stand_in or ""])):
        return None
    return next(iter(usual_columns("place", fields.table.columns)), None)


def _has_a_use(fields: FieldFinder, roles: dict[str, str], spec: LogSpec) -> bool:
    """Whether the stages of a lifecycle are part of the view, or --only chooses among them."""
    uses = [*roles.get("view", "").split("+"), *(Condition.parse(text).column for text in spec.only)]
    return spec.lifecycle is None and roles["lifecycle"] in map(fields.known, uses)


def _as_counts(fields: FieldFinder, roles: dict[str, str], spec: LogSpec) -> dict[str, str] | None:
    found = {role: usual_column(role, fields.names) for role in ("source", "target", "count", "user")}
    source, target, count = found["source"], found["target"], found["count"]
    if source is None or target is None or "view" in roles or "time" in roles:
        return None
    if spec.count_column and spec.count_column.casefold() != NONE:
        count = fields.known(spec.count_column) or spec.count_column
    if count is None:
        return None
    if plain_name(source) == "source" and usual_column("view", fields.names):  # where a visitor came from
        return None
    user = roles.get("user") or found["user"] or _only_one_left(fields, [source, target, count]) or NONE
    return {"user": user, "view": source, "target": target, "count": count}


def _by_name(fields: FieldFinder, roles: dict[str, str], spec: LogSpec) -> dict[str, str]:
    roles = dict(roles)
    open_roles = [role for role in ("user", "time", "view") if role not in roles]
    for role in ("first_seen", *_ROLES):
        if role not in roles and (name := usual_column(role, _free(fields, roles, role))):
            roles[role] = name
    for role in () if spec.only else open_roles:  # --only may choose the rows in which a column is filled
        if role in roles and not (role == "user" and roles.get("anonymous", NONE) != NONE):
            roles[role] = _filled_instead(fields, roles, role)
    if "user" not in roles and roles.get("anonymous", NONE) != NONE:
        roles["user"] = roles.pop("anonymous")
    if "user" in open_roles and not _is_filled(fields, roles.get("user", "")) and "anonymous" not in roles:
        roles |= _user_in_text(fields, roles)
    if "time" not in roles:
        dated = [
            name
            for name in _leaves(fields)
            if name not in roles.values() and _mostly(fields, name, _DATE_AND_CLOCK)
        ]
        roles |= {"time": dated[0]} if len(dated) == 1 else {}
    elif "time" in open_roles and _mostly(fields, roles["time"], _CLOCK_ONLY):
        date = usual_column("date", fields.names)
        roles["time"] = f"{date}+{roles['time']}" if date else roles["time"]
    missing = [role for role in ("user", "view", "time") if role not in roles]
    used = [part for name in roles.values() for part in (name, *re.split(r"[+~]", name))]
    if missing in (["user"], ["view"]) and (left := _only_one_left(fields, used)):
        roles[missing[0]] = left
    elif missing == ["time"] and _left(fields, used):
        raise _not_found(fields, "time")
    return roles


def _free(fields: FieldFinder, roles: dict[str, str], role: str) -> list[str]:
    """The columns that have no other role. A case may be both the user and the session."""
    is_case = re.search("case|trace", roles.get("user", ""), re.IGNORECASE)
    shared = {"user": "session", "session": "user" if is_case else ""}.get(role)
    taken = {fields.known(name) for other, name in roles.items() if other != shared}
    return [name for name in _leaves(fields) if name not in taken]


def _filled_instead(fields: FieldFinder, roles: dict[str, str], role: str) -> str:
    """The role's column, unless it is mostly blank and another with a fitting name is not."""
    chosen = roles[role]
    if _is_filled(fields, chosen):
        return chosen
    better = usual_column(role, [name for name in _free(fields, roles, role) if _is_filled(fields, name)])
    if better:
        wording = 'The column "{blank}" is mostly blank, so "{column}" is read as the {role} (--{role} names another).'
        fields.table.notes.append(warning("other-column", wording, blank=chosen, column=better, role=role))
    return better or chosen


def _is_filled(fields: FieldFinder, name: str) -> bool:
    values = [value for value in fields.examples.get(name, []) if value not in NOTHING]
    # Items of a list have no examples.
    return 2 * len(values) > len(fields.table.sample) or name.endswith("]")


def _user_in_text(fields: FieldFinder, roles: dict[str, str]) -> dict[str, str]:
    """Some logs tell of each event in a sentence, such as "The user with id '41' viewed the course"."""
    for name in _free(fields, roles, "user"):
        texts = fields.examples[name]
        for who in PEOPLE.split() if texts and len(texts[0].split()) > 2 else ():
            regex = rf"(?i)\b{who}(?:\Wwith)?[\W_]?(?:id|number|no)?\W+([\w.@-]*\d[\w@-]*)"
            if 2 * sum(bool(re.search(regex, text[:1000])) for text in texts) > len(fields.table.sample):
                return {"user": f"{name}~{regex}"}
    return {}


def _rivals(fields: FieldFinder, roles: dict[str, str], role: str) -> Rivals:
    free = _free(fields, {other: name for other, name in roles.items() if other != "anonymous"}, role)
    free = [name for name in free if name not in (roles[role], PREDICTED) and fields.examples[name]]
    named = usual_columns(role, free)[:_MOST_RIVALS]
    worded = [
        name
        for name in free
        if name not in named
        and re.search(r"[^\W\d]", text := fields.examples[name][0])
        and not TIME_LIKE.search(text)
    ]
    return Rivals(tuple(named), tuple(worded[:_MOST_RIVALS]) if role == "view" else ())


def _leaves(fields: FieldFinder) -> list[str]:
    """The names that hold values rather than more fields."""
    return [name for name in fields.names if name not in fields.holders or fields.examples[name]]


def _left(fields: FieldFinder, used: list[str]) -> list[str]:
    taken = {PREDICTED, *map(fields.known, used)}
    return [name for name in _leaves(fields) if name not in taken and fields.examples[name]]


def _only_one_left(fields: FieldFinder, used: list[str]) -> str | None:
    """The one column that has no role yet, unless it numbers the rows."""
    left = _left(fields, used)
    if len(left) != 1 or re.fullmatch(r"column \d+|Unnamed.*|index", left[0]):
        return None
    values = fields.examples[left[0]]
    return None if len(set(values)) == len(values) > 20 else left[0]


def _mostly(fields: FieldFinder, name: str, pattern: re.Pattern[str]) -> bool:
    values = fields.examples.get(name, [])
    return 2 * sum(bool(pattern.match(value[:100])) for value in values) > len(values)


def _not_found(fields: FieldFinder, role: str) -> LogError:
    advice = f"Name it with --{role}. In a file without a header, give numbers: --user 1 --time 2 --view 3."
    is_timed = any(TIME_LIKE.search(texts[0]) for texts in fields.examples.values() if texts)
    if role == "user" and not (
        is_timed or usual_column("time", fields.names) or usual_column("view", fields.names)
    ):
        advice += " If each line lists one user's views, give --input-format sequences."
    if role == "time":
        advice = "Name it with --time, or give --time none to take the rows in the file's order."
    return LogError(f"Which column of {fields.table.name} holds the {role}? {advice} {fields.listing()}")
