"""Masking e-mail addresses, phone numbers and a log's own user ids, wherever they stand in a text."""

import re
from collections.abc import Collection, Iterable
from urllib.parse import quote

_EMAIL = re.compile(r"(?<![\w.+%'-])[\w.+%'-]+(?:@|%40)[\w-]+(?:\.[\w-]+)+")
_PHONE = re.compile(r"(?<![\d.])(?:\+|%2B)?\(?\d(?:(?:[ \xa0./()+–-]|%20){0,2}\d){6,14}(?!\d)")
_DATE = r"(?:19|2[01])\d\d[-/.][01]\d[-/.][0-3]\d|[0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)\d\d"
_YEARS = r"(?:19|20)\d\d[ /–-]+(?:19|20)\d\d|(?:19|20)\d\d[01]\d[0-3]\d"
_VERSION = r"(?!(?:\d\d\.){3}\d\d\b)(?:\d|[1-9]\d{1,2}|20\d\d)\.\d\d?(?:\.\d+){0,2}"
_DATE_OR_VERSION = re.compile(rf"(?<![\d.])(?:{_DATE}|{_VERSION})(?!\.?\d)|^(?:{_YEARS})$")
_PHONE_DIGITS = 7
# An id such as 7 or 2026 is also part of ordinary names, so it counts only after a word for a person.
_AMBIGUOUS = re.compile(r".{1,2}|\d{3}|(19|2[01])\d\d")
# What follows is a place in a file, or part of a version.
_NUMBERING = re.compile(r"(\b(line|row|record) |\d\.)$")
_PERSON = re.compile(
    r"(users?|profiles?|accounts?|members?|customers?|people|person|students?|uid|\bid|\bu)[\W_]*$"
)
_ESCAPED = re.compile(r"[^A-Za-z0-9_.~/-]")
_SHORT = 3
_UNMISTAKABLE = 10  # characters of an id that counts even within a word


class Masks:
    def __init__(self, ids: Iterable[str]) -> None:
        self._ids = set(map(_folded, ids))
        self._ids |= {_folded(quote(each)) for each in filter(_ESCAPED.search, self._ids)}  # as in a URL
        self._lengths = set(map(len, self._ids))

    def applied(self, text: str) -> str:
        """Where two overlap, such as an id within a phone number, one mask covers both."""
        spans = [(*found.span(), "(e-mail)") for found in _EMAIL.finditer(text)]
        spans += [(start, end, "(user)") for start, end in self._id_spans(text)]
        spans += [(*found.span(), "(phone)") for found in _PHONE.finditer(text) if _is_phone(found[0])]
        kept, at = [], 0
        for start, end, mask in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= at:
                kept += [text[at:start], mask]
            at = max(at, end)
        return "".join(kept) + text[at:]

    def in_formula(self, text: str) -> str:
        """Outside its quotes, where numbers are bounds and letters are operators."""
        return _EMAIL.sub("(e-mail)", text)

    def _id_spans(self, text: str) -> list[tuple[int, int]]:
        spans = ((start, start + length) for start in range(len(text)) for length in self._lengths)
        return [span for span in spans if self._is_id(text, *span)]

    def _is_id(self, text: str, start: int, end: int) -> bool:
        if end > len(text) or (word := _folded(text[start:end])) not in self._ids:
            return False
        if len(word) >= _UNMISTAKABLE:
            return True
        if not (_is_joint(text, start) and _is_joint(text, end)):
            return False
        before = text[max(start - 20, 0) : start].lower()
        if _AMBIGUOUS.fullmatch(word):
            return bool(_PERSON.search(before))
        return not (word.isdecimal() and _NUMBERING.search(before))


def is_numbering(ids: Collection[str]) -> bool:
    """Whether these are just 1, 2, 3 and so on, as a file of sequences without ids gives its lines."""
    return set(ids) == set(map(str, range(1, len(ids) + 1)))


def _is_phone(text: str) -> bool:
    """Dates and versions look much like phone numbers."""
    rest = _DATE_OR_VERSION.sub("", text)
    return text.startswith(("+", "%")) or sum(map(str.isdigit, rest)) >= _PHONE_DIGITS


def _folded(word: str) -> str:
    """A short id keeps its letter case, since in another it is likelier to be a word."""
    return word.lower() if len(word) > _SHORT and not word.islower() else word


def _is_joint(text: str, at: int) -> bool:
    """Whether a word or a number begins or ends there."""
    if at in (0, len(text)):
        return True
    before, after = text[at - 1], text[at]
    if before.isalpha() and after.isalpha():
        return before.islower() and after.isupper()
    return not (before.isdigit() and after.isdigit())
