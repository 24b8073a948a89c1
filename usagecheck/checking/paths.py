"""The probability of a path formula in every state.

A negation is never computed as 1 minus something, which would lose a small probability altogether.
"""

from collections.abc import Callable

import numpy as np

from usagecheck.checking.storm.solver import Solver
from usagecheck.checking.values import Values, gathered
from usagecheck.pctl.queries import is_simple, peeled
from usagecheck.pctl.terms import Term

States = Callable[[Term], np.ndarray]


def probability(solver: Solver, states: States, path: Term, negated: bool = False) -> Values:
    """`states` gives the mask of a state formula."""
    if path.type == "bool":
        return Values((states(path) != negated) * 1.0)
    if rest := peeled(path):
        numbers, flags = probability(solver, states, rest, negated != (path.op == "!"))
        if path.op == "next":
            return Values(solver.after(numbers, 1), gathered(flags, np.asarray(True)))
        if path.op == "!":
            return Values(numbers, flags)
        decided = states(path.parts[0]) == (path.op == "|")
        return Values(np.where(decided, float((path.op == "|") != negated), numbers), flags * ~decided)
    if is_simple(path):
        return _until(solver, states(path.parts[0]), states(path.parts[1]), path.data, negated)
    atoms: dict[Term, str] = {}
    formula = _ltl(path, atoms)
    return solver.ltl(
        f"!{formula}" if negated else formula, {name: states(atom) for atom, name in atoms.items()}
    )


def possible(solver: Solver, states: States, path: Term) -> Values:
    """Whether the probability is above 0."""
    until = path.parts[0] if path.op == "!" else path
    if until.type == "path" and is_simple(until) and until.data == (0, None):
        goal = states(until.parts[1])
        hopeful = solver.can_reach(states(until.parts[0]), goal)
        return Values(hopeful if until is path else solver.can_reach(~goal, ~hopeful))
    # A lower bound from the leaky chain is positive exactly where the probability is.
    return Values(probability(solver, states, path).numbers > 0)


def _until(
    solver: Solver, stay: np.ndarray, goal: np.ndarray, steps: tuple[int, int | None], negated: bool
) -> Values:
    first, last = steps
    if last is None and negated:  # avoid the goal until it can no longer be reached
        numbers, flags = solver.until(~goal, ~solver.can_reach(stay, goal))
    elif last is None:
        numbers, flags = solver.until(stay, goal)
    elif negated:
        numbers, flags = Values(solver.after(~goal * 1.0, last - first, goal | ~stay))
    else:
        numbers, flags = Values(solver.within(stay, goal, last - first))
    if first == 0:
        return Values(numbers, flags)
    # Storm's own U[a,b] is wrong at times. The path must stay for `first` steps, and then do as above.
    last_stay = np.where(stay, solver.after(numbers, 1), float(negated))
    return Values(solver.after(last_stay, first - 1, ~stay), gathered(flags, np.asarray(True)))


def _ltl(path: Term, atoms: dict[Term, str]) -> str:
    """In Storm's syntax, with a label for each state formula and with step bounds unrolled."""
    if path.type == "bool":
        return '"' + atoms.setdefault(path, f"s{len(atoms)}") + '"'
    parts = [_ltl(part, atoms) for part in path.parts]
    if path.op in ("!", "next"):
        return f"({'!' if path.op == '!' else 'X'} {parts[0]})"
    if path.op != "until":
        return "(" + f" {path.op} ".join(parts) + ")"
    (stay, goal), (first, last) = parts, path.data
    text = f"({stay} U {goal})" if last is None else goal
    for _ in range(first, last or 0):
        text = f"({goal} | ({stay} & (X {text})))"
    for _ in range(first):
        text = f"({stay} & (X {text}))"
    return text
