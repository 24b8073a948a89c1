"""URLs as views: without the parts that name a person or a product, but with those that name a screen.

A number in a path, a query or a fragment may be either. So each is judged with the other values that the log has in
the same place: a few values that many users share are no ids.
"""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple
from urllib.parse import unquote

import numpy as np

from usagecheck.logs.events import Coded
from usagecheck.logs.rarity import Sharing

ID = ":id"

_FEW_NUMBERS, _FEW_NAMES = 12, 50
_URL = re.compile(
    r"(?:[a-z][a-z0-9+.-]*://(?:[^/?#]*@)?(?P<host>[^/?#]*)|(?!com\.|org\.)(?P<bare>(?:[\w-]+\.)+[a-z]{2,}(?::\d+)?)(?=/))?"
    r"(?P<path>[^?#]*)(?P<query>\?[^#]*)?(?:#!?(?:(?P<route>/[^?]*)|(?P<anchor>[^?]*))(?P<inner>\?.*)?)?",
    re.IGNORECASE,
)
_ID_LIKE = re.compile(
    r"""\d+ | .*@.* | (?:\D*\d){5}.* | .*[-_=:]\d{3,}
    | (?=.*\d)[0-9a-fA-F-]{7,} | (?=.*\d)[0-9A-Z]{8,} | (?=(?:.*?\d[a-zA-Z]){2})[\w=-]{8,}""",
    re.VERBOSE,
)
_NAME = re.compile(r"/?[^\W\d_][\w/.-]{0,59}")
_STEP = re.compile(
    r"(step|stage|phase|schritt|etape|paso|wizard|onboarding|sign-?up|tutorial)s?", re.IGNORECASE
)
_THING = re.compile(
    r"(user|profile|account|member|customer|order|invoice|product|item|article|post|ticket|message|id|p|u)s?",
    re.IGNORECASE,
)
_SHORT_NUMBER = re.compile(r"/\d{1,3}\b")
_ERROR_PAGE = re.compile(r"(/errors?)?/(40[0134]|410|50[0234])(\.html?)?/?")
_SCRIPT = re.compile(r"/?|.*\.(php|aspx?|jsp|cgi|cfm|do|pl)")
_ROUTING_KEYS = {"page", "screen", "route", "step", "stage"}
_SCRIPT_KEYS = {"view", "action", "controller", "module", "section", "option", "task", "do", "p", "r"}
_ANY_KEY = re.compile(f"[?&]({'|'.join(_ROUTING_KEYS | _SCRIPT_KEYS)})=", re.IGNORECASE)


class _Doubt(NamedTuple):
    """A part of a URL that may or may not name a screen."""

    kind: Literal["number", "page number", "name", "anchor"]
    key: str  # what stands before the value
    value: str

    def text(self, kept: bool) -> str:
        if self.kind == "number":
            return self.key + (self.value if kept else ID)
        return self.key + self.value if kept else ""


_Route = tuple[str | _Doubt, ...]
# The route with no doubtful part kept, and a part's position, kind and key.
_Place = tuple[str, int, str, str]


def tidy_urls(views: Coded, user: np.ndarray) -> list[str]:
    """Each label, or its route if it is a URL. The host stays only where the log has several."""
    distinct: dict[tuple[str, _Route], int] = {}
    of_label = np.array([distinct.setdefault(_host_and_route(name), len(distinct)) for name in views.labels])
    bare = [host + _text(route) for host, route in distinct]
    values: dict[_Place, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for code, (_, route) in enumerate(distinct):
        for place, part in _doubts(bare[code], route):
            values[place][part.value].append(code)
    judge = _Judge(views, of_label, bare, user)
    kept = {(place, value) for place, found in values.items() for value in judge.screens(place, found)}
    several = len({host for host, _ in distinct if host}) > 1
    tidy = [
        (host if several else "")
        + _text(route, [part for place, part in _doubts(name, route) if (place, part.value) in kept])
        for name, (host, route) in zip(bare, distinct, strict=True)
    ]
    return [tidy[code] for code in of_label.tolist()]


class _Judge:
    def __init__(self, views: Coded, of_label: np.ndarray, bare: list[str], user: np.ndarray) -> None:
        """`of_label` gives each label's route, and `bare` each route without its doubtful parts."""
        self._views, self._of_label, self._bare, self._user = views, of_label, bare, user

    def screens(self, place: _Place, values: dict[str, list[int]]) -> list[str]:
        """Those of a place's values that name screens. Each comes with the routes that have it."""
        route, _, kind, _ = place
        if kind in ("anchor", "page number"):  # a page that is mostly seen without them is a screen itself
            visits = sum(self._tally[codes].sum() for codes in values.values())
            if len(values) < 2 or visits < 0.8 * self._visits[route]:
                return []
        if kind in ("name", "anchor"):
            few = len(values) <= _FEW_NAMES
            return [value for value, codes in values.items() if few or self._sharing.is_shared(codes)]
        few = 1 < len(values) <= _FEW_NUMBERS
        return (
            list(values)
            if few and 2 * sum(map(self._sharing.is_shared, values.values())) > len(values)
            else []
        )

    @functools.cached_property
    def _sharing(self) -> Sharing:
        return Sharing(
            Coded(self._of_label.astype(np.int32)[self._views.codes], tuple(self._bare)), self._user
        )

    @functools.cached_property
    def _tally(self) -> np.ndarray:
        return np.bincount(self._of_label, self._views.tally())

    @functools.cached_property
    def _visits(self) -> Counter[str]:
        visits: Counter[str] = Counter()
        for route, total in zip(self._bare, self._tally.tolist(), strict=True):
            visits[route] += total
        return visits


def _doubts(bare: str, route: _Route) -> list[tuple[_Place, _Doubt]]:
    doubts = (part for part in route if isinstance(part, _Doubt))
    return [
        ((bare, i if part.kind == "number" else 0, part.kind, part.key), part)
        for i, part in enumerate(doubts)
    ]


def _text(route: _Route, kept: Sequence[_Doubt] = ()) -> str:
    text = "".join(part if isinstance(part, str) else part.text(part in kept) for part in route)
    return text.replace("\0", "?", 1).replace("\0", "&")


def _host_and_route(name: str) -> tuple[str, _Route]:
    match = _URL.match(name) if "/" in name or "?" in name else None
    if match is None:
        return "", (name,)
    host, path = match["host"] or match["bare"] or "", match["path"]
    relative = " " not in path and ("=" in (match["query"] or "") or re.match(r"[a-z][\w-]*/", path))
    if not (host or path.startswith("/") or match["route"] or relative):
        return "", (name,)
    query = f"{match['query'] or ''}&{match['inner'] or ''}"
    parameters = _parameters(query, bool(_SCRIPT.fullmatch(path))) if _ANY_KEY.search(query) else ()
    if match["route"] and match["route"] != "/":  # a single-page app keeps its route after the hash
        path = f"{path.rstrip('/')}/#{match['route']}"
    return host.lower().removeprefix("www."), _segments(path) + parameters + (
        _anchor(match["anchor"]) if match["anchor"] else ()
    )


def _segments(path: str) -> _Route:
    if not _SHORT_NUMBER.search(path):
        return ("/".join(map(_segment, path.split("/"))).rstrip("/") or "/",)
    if _ERROR_PAGE.fullmatch(path):
        return (path.rstrip("/"),)
    parts: list[str | _Doubt] = []
    before = ""
    for position, text in enumerate(path.rstrip("/").split("/")):
        slash, tidy = "/" if position else "", _segment(text)
        if tidy == ID and len(text) <= 2 and _STEP.fullmatch(before):
            parts.append(slash + text)
        elif tidy == ID and len(text) <= 3 and text.isdecimal() and not _THING.fullmatch(before):
            parts.append(_Doubt("number", slash, text))
        else:
            parts.append(slash + tidy)
        before = text
    return tuple(parts)


def _parameters(query: str, in_script: bool) -> _Route:
    """Those that may route. NUL stands for the `?` or `&` before each."""
    parts: list[str | _Doubt] = []
    for key, value in sorted(dict(re.findall(r"[?&](\w+)=([^&]+)", query)).items()):
        if key.casefold() in _ROUTING_KEYS or (in_script and key.casefold() in _SCRIPT_KEYS):
            value = unquote(value)
            if value.isdecimal() and len(value) <= 2:
                parts.append(
                    f"\0{key}={value}" if _STEP.fullmatch(key) else _Doubt("page number", f"\0{key}=", value)
                )
            elif _NAME.fullmatch(value) and (tidy := _without_ids(value)) != ID:
                parts.append(_Doubt("name", f"\0{key}=", tidy))
    return tuple(parts)


def _anchor(text: str) -> _Route:
    if re.fullmatch(r"(step[-_/]?)?\d\d?", text, re.IGNORECASE):
        return (f"#{text}",)
    tidy = _without_ids(text) if re.fullmatch(r"[^\W\d_][\w/.-]*", text) else ID
    return () if tidy == ID else (_Doubt("anchor", "#", tidy),)


def _without_ids(text: str) -> str:
    return "/".join(map(_segment, text.rstrip("/").split("/")))


@functools.lru_cache(1 << 16)
def _segment(text: str) -> str:
    text = unquote(text.partition(";")[0])
    stem = re.sub(r"\.[a-z]{2,4}$", "", text)
    return ID if len(text) > 100 or _ID_LIKE.fullmatch(stem) else text
