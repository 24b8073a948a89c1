"""P, R, S, filters and path formulas, reduced to the few forms that Storm gets right."""

import math
from collections.abc import Iterator

import numpy as np

from usagecheck.errors import did_you_mean
from usagecheck.markers import USE_STOP
from usagecheck.pctl.expressions import Bindings
from usagecheck.pctl.names import NameLowering, RewardTerms
from usagecheck.pctl.syntax import Node, Rewards
from usagecheck.pctl.terms import Term, expect

MAX_STEPS = 100_000
MAX_REWARD = 1e100  # so that no sum overflows
MAX_LTL_OPERATORS = 16
MAX_LTL_WINDOW = 150

# What each filter takes and gives; None stands for any type, and for the operand's type.
_FILTERS: dict[str, tuple[str | None, str | None]] = {
    **dict.fromkeys(("min", "max", "sum"), ("number", None)),
    **dict.fromkeys(("state", "first", "print", "printall"), (None, None)),
    **dict.fromkeys(("forall", "exists"), ("bool", "bool")),
    **dict.fromkeys(("argmin", "argmax"), ("number", "bool")),
    **dict.fromkeys(("avg", "sessions"), ("number", "double")),
    "range": ("number", "range"),
    "count": ("bool", "int"),
}
_SAME_UNIT = ("min", "max", "avg", "sessions", "range", "state", "first", "print", "printall")


class PropertyLowering(NameLowering):
    """Compiles the expressions of one property."""

    def _resolve(self, node: Node, bindings: Bindings) -> Term:
        if node.kind in ("name", "string", "set", "call"):
            return super()._resolve(node, bindings)
        with self.only_where():  # a query looks at other states than the one that it is asked in
            return self._query(node, bindings)

    def _query(self, node: Node, bindings: Bindings) -> Term:
        terms = self.terms
        match node.kind:
            case "path":
                return self._path(node, bindings)
            case "probability":
                path = self.typed(node.parts[0], bindings, "path")
                if _automaton_size(path) > MAX_LTL_OPERATORS:
                    raise node.parts[0].span.error(
                        f"this nested path formula is past the limit of {MAX_LTL_OPERATORS} temporal operators, in "
                        f"which step bounds count too and may span {MAX_LTL_WINDOW} steps. Use fewer or smaller bounds."
                    )
                return terms.make("probability", (path,), "double", unit="probability")
            case "long_run":
                states = self.typed(node.parts[0], bindings, "bool")
                return terms.make("long_run", (states,), "double", unit="probability")
            case "reward":
                return self._reward(node, bindings)
            case "threshold":
                return self._threshold(node, bindings)
        return self._filter(node, bindings)

    def _filter(self, node: Node, bindings: Bindings) -> Term:
        if node.value not in _FILTERS:
            hint = did_you_mean(node.value, _FILTERS) or f" There are {', '.join(_FILTERS)}."
            raise node.span.error(f"there is no filter {node.value}.{hint}")
        states = self.typed(node.parts[1], bindings, "bool")
        if node.value == "sessions":
            if states.varies or (ends := self.vocabulary.label(USE_STOP)) is None:
                raise node.span.error(f'filter(sessions, …) takes no states, and needs a label "{USE_STOP}".')
            return self.filtered(node.value, self.lower(node.parts[0], bindings), self.terms.fixed(ends))
        if states.op == "fixed" and node.value not in ("count", "sum", "forall", "exists"):
            count = np.count_nonzero(states.data) * (1 if states.varies else len(self.vocabulary.states))
            if count == 0 or (count > 1 and node.value == "state" and not self.vocabulary.patterns):
                advice = " It needs exactly one: use min, max or avg for more." if count else ""
                raise node.parts[1].span.error(f"the filter covers {count or 'no'} states.{advice}")
        # print adds the initial state.
        read = self.terms.fixed(True) if node.value.startswith("print") else states
        with self.only_where(read):
            return self.filtered(node.value, self.lower(node.parts[0], bindings), states)

    def filtered(self, operation: str, operand: Term, states: Term) -> Term:
        takes, gives = _FILTERS[operation]
        expect(operand, takes or ("bool" if operand.type in ("bool", "path") else "number"))
        unit = operand.unit if operation in _SAME_UNIT else ""
        varies = operation.startswith(("arg", "print"))
        return self.terms.make("filter", (operand, states), gives or operand.type, operation, unit, varies)

    def _threshold(self, node: Node, bindings: Bindings) -> Term:
        terms = self.terms
        query = self.lower(node.parts[0], bindings)
        bound = self.known(node.parts[1], bindings)
        if node.parts[0].kind != "reward" and not 0 <= bound <= 1:
            raise node.parts[1].span.error(
                f"a probability lies between 0 and 1, so the bound cannot be {bound:g}."
            )
        # Whether something is possible or certain is a question about the graph, which rounding must not decide.
        if query.op == "probability" and (node.value, bound) in ((">", 0), ("<=", 0), ("<", 1), (">=", 1)):
            path = terms.apply("!", query.parts[0]) if bound else query.parts[0]
            possible = terms.make("possible", (path,), "bool")
            return terms.apply("!", possible) if "=" in node.value else possible
        return terms.apply(node.value, query, terms.fixed(bound))

    def _path(self, node: Node, bindings: Bindings) -> Term:
        terms = self.terms
        parts = [self.typed(part, bindings, "path") for part in node.parts if part.kind != "steps"]
        if node.value == "X":
            return terms.make("next", (parts[0],), "path")
        steps = self._steps(node.parts[-1], bindings) if node.parts[-1].kind == "steps" else (0, None)
        if node.value in "FG":
            parts.insert(0, terms.fixed(node.value == "F"))  # F b is true U b, and G b is false R b
        if node.value in "FU":
            return terms.until(parts[0], parts[1], steps)
        not_left, not_right = (terms.apply("!", part) for part in parts)
        if node.value == "W":
            broken = terms.until(
                terms.apply("&", parts[0], not_right), terms.apply("&", not_left, not_right), steps
            )
            return terms.apply("!", broken)
        return terms.apply("!", terms.until(not_left, not_right, steps))

    def _steps(self, node: Node, bindings: Bindings) -> tuple[int, int | None]:
        """The first and last step that a bound allows."""
        counts = [self._step_count(part, bindings) for part in node.parts]
        first = {"<": 0, "<=": 0, ">": counts[0] + 1}.get(node.value, counts[0])
        last = {">": None, ">=": None, "<": counts[0] - 1}.get(node.value, counts[-1])
        if last is not None and last < first:
            raise node.span.error("this bound allows no step at all.")
        return first, last

    def _step_count(self, node: Node, bindings: Bindings) -> int:
        count = self.known(node, bindings)
        if not (0 <= count <= MAX_STEPS and count.is_integer()):
            raise node.span.error(
                f"a number of steps must be whole and from 0 to {MAX_STEPS:,}, not {count:g}."
            )
        return int(count)

    def _reward(self, node: Node, bindings: Bindings) -> Term:
        terms = self.terms
        in_state, per_step, unit = self._structure(node.parts[0], bindings)
        for part in (in_state, per_step):
            if part.op == "fixed" and not ((part.data >= 0) & (part.data < MAX_REWARD)).all():
                raise node.parts[0].span.error(
                    "rewards must be numbers below 1e100 and not negative. For a cost, subtract a query."
                )
        earned = terms.apply("+", in_state, per_step)
        unit = "" if unit == "probability" else unit  # a sum of probabilities is none
        if node.value == "F":
            target = self.typed(node.parts[1], bindings, "path")
            if target.type == "path":
                raise node.parts[1].span.error(
                    "rewards over LTL formulas are not supported: F takes a state formula."
                )
            return terms.make("reward_until", (earned, target), "double", unit=unit)
        if node.value == "S":
            return terms.make("long_run", (earned,), "double", unit=unit)
        steps = self._step_count(node.parts[1], bindings) if node.parts[1:] else None
        if node.value == "I":
            return terms.make("reward_at", (in_state,), "double", steps, unit)
        return terms.make("reward_total", (earned,), "double", steps, unit)

    def _structure(self, node: Node, bindings: Bindings) -> RewardTerms:
        terms, names = self.terms, list(self.vocabulary.rewards)
        if node.kind == "string":
            name = node.value
            known = name in names or self.program.find(Rewards, name, node.span.source)
            if known or (self.vocabulary.label(name) is None and not self.vocabulary.matching(name)):
                return self._named_reward(name, node)
        amount = self.lower(node, bindings)
        if amount.type == "int" and amount.constant:
            if not 1 <= amount.data <= len(names):
                raise node.span.error(
                    f"the model has {len(names)} reward structures, so none is number {amount.data:g}."
                )
            return self._named_reward(names[int(amount.data) - 1], node)
        if amount.type == "bool":
            return self._visits(amount)
        return RewardTerms(expect(amount, "number"), terms.fixed(0.0), amount.unit)


def is_simple(path: Term) -> bool:
    """Whether a path formula is one until between state formulas."""
    return path.op == "until" and all(part.type == "bool" for part in path.parts)


def peeled(path: Term) -> Term | None:
    """What is left once a leading !, X, or state formula with & or |, is taken off; these need no automaton."""
    if path.op in ("!", "next") or (
        path.op in "&|" and len(path.parts) == 2 and path.parts[0].type == "bool"
    ):
        return path.parts[-1]
    return None


def _automaton_size(path: Term) -> float:
    """Roughly the logarithm of the number of states in the automaton that Storm would build."""
    while path.type == "path" and (rest := peeled(path)):
        path = rest
    if path.type != "path" or is_simple(path):
        return 0
    size, inner = 0.0, []
    for operator, nested in _temporal_operators(path, False):
        first, last = operator.data or (0, None)
        window = 0 if last is None else last - first
        if window > MAX_LTL_WINDOW:
            return math.inf
        size += first + 1
        if nested:
            inner.append(window)
        else:
            size += math.log2(window + 1)
    # One window inside another operator needs only a counter. With more, the automaton must recall each step.
    longest = max(inner, default=0)
    return size + math.log2(longest + 1) + sum(inner) - longest


def _temporal_operators(path: Term, nested: bool) -> Iterator[tuple[Term, bool]]:
    temporal = path.op in ("next", "until")
    if temporal:
        yield path, nested
    for part in path.parts:
        if part.type == "path":
            yield from _temporal_operators(part, nested or temporal)
