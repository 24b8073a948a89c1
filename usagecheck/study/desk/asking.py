"""Questions in plain words, the file of properties, and their answers."""

import hashlib
import re
from typing import NamedTuple

from usagecheck.analysis.product.scope import Scope
from usagecheck.chains.patterns import pooled_chain
from usagecheck.checking.checker import Questions, check_tasks
from usagecheck.checking.counting.counter import RealSessions
from usagecheck.checking.results import POPULATION, Results
from usagecheck.checking.spec import CheckSpec
from usagecheck.checking.subjects import Subject
from usagecheck.checking.vocabulary import vocabulary_of
from usagecheck.errors import OptionError, PropertyError
from usagecheck.pctl.expansion import Expansion
from usagecheck.pctl.parser import parse
from usagecheck.pctl.program import MAX_FILE_BYTES, library
from usagecheck.pctl.source import Source, read_source
from usagecheck.pctl.syntax import Formula, Property
from usagecheck.study.desk import whose
from usagecheck.study.desk.desk import QUESTIONS_FILE, Desk
from usagecheck.study.desk.patterns import fitted
from usagecheck.study.desk.toml_files import inside, save
from usagecheck.study.marks import with_marks
from usagecheck.study.plans import planned
from usagecheck.study.properties import Properties
from usagecheck.traces.resampling import Resampling
from usagecheck.traces.sample import Sample
from usagecheck.traces.spec import SliceSpec

# Of the library, in the order in which their questions are offered.
_FILES = (
    "sessions",
    "navigation",
    "time",
    "paper",
)
_LONGEST_FUNNEL = 6  # that the library has a formula for


class Plain(NamedTuple):
    """A question of the library, whose blanks are views."""

    key: str
    formula: Formula

    @property
    def parts(self) -> list[str]:
        """Its wording: text, the name of a blank, text and so on."""
        wording = self.formula.doc.partition(" (A pattern")[0].replace("{N}", "50")
        return re.split(r"\{(\w+)\}", wording)

    def text(self, views: dict[str, str]) -> str:
        """The property that it stands for."""
        formula, joiners = self.formula, dict(self.formula.joiners)
        text = formula.name
        for i, name in enumerate(formula.parameters):
            text += ("(" if not i else f") {joiners[i]} (" if i in joiners else ", ") + quoted(views[name])
        return text + ")" * bool(formula.parameters)


def plain_questions() -> list[Plain]:
    formulas = {
        key: each
        for (_, key), each in library().items()
        if isinstance(each, Formula) and "/" in key and each.doc
    }
    return [
        Plain(key, each)
        for file in _FILES
        for key, each in formulas.items()
        if each.span.source.name == f"library/{file}.pctl" and each.name not in ("funnel", "ofSession")
    ]


def formula_names() -> list[str]:
    return sorted({each.name for each in library().values() if isinstance(each, Formula) and each.doc})


def quoted(view: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", view) + '"'


def funnel_property(scope: Scope) -> str:
    """That of a funnel of sessions."""
    stages = [" | ".join(quoted(scope.sessions.views[state]) for state in stage) for stage in scope.stages]
    if 2 <= len(stages) <= _LONGEST_FUNNEL:
        return f"funnel({', '.join(stages)})"
    return f"ofSession({''.join(f'passing({stage}, ' for stage in stages[:-1])}meeting({stages[-1]}){')' * len(stages)}"


def answers(desk: Desk, text: str) -> Results:
    """For each pattern, if there are any, and for everyone; as `check` gives them."""
    job, found = desk.job, fitted(desk)
    spec = job.spec(CheckSpec)
    asked = Properties((Source(str(QUESTIONS_FILE), text),), const=spec.const, focus=spec.focus)

    def count() -> Results:
        if found is None:
            everyone = desk.kept("everyone", key[:3], lambda: _everyone(desk))
            vocabulary, program = vocabulary_of(everyone.chains), asked.program()
            chosen = asked.focused([vocabulary])
            expansion = Expansion(
                program, vocabulary, [view for view in vocabulary.views if view in chosen] or None
            )
            questions = tuple(
                each if each.terms else None for each in map(expansion.question, program.properties)
            )
            return next(check_tasks([[(everyone, Questions(vocabulary, questions))]]))
        (plan,) = planned([found.stored], asked, asked.program())
        return with_marks(
            next(check_tasks([found.subjects.tasks(plan, everyone=True)])), found.subjects, plan
        )

    key = desk.log_key(job), found and found.stored.key, job.spec(SliceSpec), asked
    return desk.kept("answers", key, count, 16) if properties_in(text) else Results((), ())


def _everyone(desk: Desk) -> Subject:
    whole = whose.scope(desk, whose.Filters())
    sessions = whole.sessions.take(whole.kept)
    users = Resampling.of(len(sessions.users), 0)
    return Subject(POPULATION, pooled_chain(Sample.of(sessions), users, None), RealSessions(sessions, users))


def properties_in(text: str) -> list[Property]:
    return [each for each in parse(Source(str(QUESTIONS_FILE), text)) if isinstance(each, Property)]


def read_questions() -> str:
    return read_source(QUESTIONS_FILE, MAX_FILE_BYTES).text if inside(QUESTIONS_FILE).exists() else ""


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def write_questions(desk: Desk, text: str) -> None:
    """Text with a mistake is kept too. The config names the file for as long as it asks anything."""
    if len(text.encode(errors="replace")) > MAX_FILE_BYTES:
        raise PropertyError(f"{QUESTIONS_FILE} would be larger than the limit of {MAX_FILE_BYTES:,} bytes.")
    save(QUESTIONS_FILE, text)
    try:
        asks = bool(properties_in(text))
    except PropertyError:
        return
    files = list(desk.job.spec(CheckSpec).properties)
    if asks != (str(QUESTIONS_FILE) in files):
        desk.change(
            {
                "properties": [*files, str(QUESTIONS_FILE)]
                if asks
                else [x for x in files if x != str(QUESTIONS_FILE)]
            }
        )


def pin(desk: Desk, formula: str) -> None:
    answers(desk, formula)
    text = read_questions()
    if formula not in (each.text for each in properties_in(text)):
        write_questions(desk, "".join(filter(None, [text.rstrip("\n"), "\n" * bool(text), formula, ";\n"])))


def unpin(desk: Desk, formula: str) -> None:
    """Its wording goes with it."""
    text = read_questions()
    if (found := next((each for each in properties_in(text) if each.text == formula), None)) is None:
        raise OptionError(f"{QUESTIONS_FILE} no longer has that question.")
    before = re.sub(r"(?m)(^[ \t]*///.*\n)+[ \t]*\Z", "", text[: found.span.start])
    write_questions(desk, before + re.sub(r"\A[ \t]*;?[ \t]*\n?", "", text[found.span.end :]))
