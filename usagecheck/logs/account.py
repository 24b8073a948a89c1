"""What was read, skipped and assumed. Rows kept plus rows skipped equals rows read."""

from dataclasses import dataclass, field, replace
from enum import IntEnum

from usagecheck.results.notes import Note


class Flaw(IntEnum):
    """Why a row is no event. Those from REPEATED_HEADER on are readable, and left out on purpose."""

    reason: str

    def __new__(cls, code: int, reason: str = "") -> "Flaw":
        flaw = int.__new__(cls, code)
        flaw._value_, flaw.reason = code, reason
        return flaw

    NONE = 0, ""
    TOO_WIDE = 1, "more cells than the header"
    BAD_QUOTE = 2, "a stray quote"
    NOT_A_RECORD = 3, "not a JSON object"
    NO_USER = 4, "no user"
    NO_VIEW = 5, "no view"
    NO_TIME = 6, "no time"
    BAD_TIME = 7, "unreadable time"
    BAD_COUNT = 8, "a count that is no positive whole number"
    CUT_SHORT = 9, "a last row that is cut short"
    NOT_A_REQUEST = 10, "not a line of an access log"
    REPEATED_HEADER = 11, "the header again"
    ABOVE_HEADER = 12, "above the header"
    NOT_A_VIEW = 13, "not a screen or page view"
    NOT_CHOSEN = 14, "left out by --only"
    DELIVERED_TWICE = 15, "delivered twice"
    COPIED_FILE = 16, "in a copy of another file"
    DUPLICATE = 17, "a duplicate of another row"
    NO_CONSENT = 18, "sent without a user, for lack of consent"
    ECHO = 19, "an automatic view of a screen that the app names"
    OTHER_STAGE = 20, "another stage of an activity"
    ROBOT = 21, "a request by a robot"
    ASSET = 22, "a request for an image, a script or the like"
    NOT_SERVED = 23, "a request that failed or was redirected"
    CONTINUED = 24, "more of the event above"
    TOTAL = 25, "the total of the rows above"


ACTIVITY = (Flaw.NOT_A_VIEW, Flaw.ECHO, Flaw.OTHER_STAGE)  # such rows still keep a session open


@dataclass(frozen=True)
class Example:
    """A skipped row. Its text may hold personal data, so it belongs on the terminal and in no report."""

    place: str  # "events.csv, line 7"
    text: str


@dataclass(frozen=True)
class Skipped:
    reason: str
    count: int
    unreadable: bool = False
    examples: tuple[Example, ...] = ()


@dataclass(frozen=True)
class Account:
    files: tuple[str, ...]  # base names
    format: str
    columns: dict[str, str]  # what was read as the user, time, view and so on
    available: tuple[str, ...]  # the columns of the first file
    rows: int
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[Note, ...] = ()  # what was assumed, as `info`, and warnings
    predicted: str = ""  # the scenario of a predictor's log
    common: tuple[str, ...] = ()  # the options' patterns and conditions that enough users share to be told
    # An export's other events by name, commonest first.
    left_out: dict[str, int] = field(default_factory=dict)
    numbered: bool = False  # the users' ids came as whole numbers

    def skipping(self, reason: str, count: int) -> "Account":
        """With more rows left out on purpose."""
        return replace(self, skipped=(*self.skipped, Skipped(reason, count))) if count else self

    def noting(self, *notes: Note) -> "Account":
        return replace(self, notes=(*self.notes, *notes))
