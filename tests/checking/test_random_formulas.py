"""Seeded random formulas on random chains, against the naive evaluator."""

import numpy as np
import pytest

from tests.checking import naive
from tests.checking.chains import by_state, chain_of, random_matrix


class Formulas:
    """Draws a formula's text together with its value in every state."""

    def __init__(self, seed, n):
        self.rng = np.random.default_rng(seed)
        self.P = random_matrix(self.rng, n, exits=self.rng.integers(1, 4), connected=self.rng.random() < 0.3)
        self.chain = chain_of(self.P)
        self.limit = naive.limit(self.P)
        self.x = np.arange(n)

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def state(self, depth):
        kind = self.pick("view", "x") if depth == 0 else self.pick("view", "x", "!", "join", "bound")
        index = self.rng.integers(1, len(self.x))
        if kind == "view":
            return f'"{self.chain.views[index]}"', self.x == index
        if kind == "x":
            return self.pick(
                (f"x<{index}", self.x < index), (f"mod(x,2)={index % 2}", self.x % 2 == index % 2)
            )
        if kind == "bound":
            text, values = self.probability(depth - 1)
            sign, bound = self.pick((">", 0), ("<=", 0), (">=", 1), ("<", 1), (">", 0.31), ("<=", 0.77))
            values = np.where(abs(values - 1) < 1e-12, 1, np.where(values < 1e-12, 0, values))
            truth = {">": values > bound, "<=": values <= bound, ">=": values >= bound, "<": values < bound}[
                sign
            ]
            return text.replace("=?", f"{sign}{bound}", 1), truth
        a, left = self.state(depth - 1)
        if kind == "!":
            return f"!({a})", ~left
        b, right = self.state(depth - 1)
        sign, truth = self.pick(
            ("&", left & right), ("|", left | right), ("=>", ~left | right), ("<=>", left == right)
        )
        return f"(({a}) {sign} ({b}))", truth

    def steps(self):
        low, high = sorted(self.rng.integers(0, 6, 2).tolist())
        return self.pick(
            ("", 0, None),
            ("", 0, None),
            (f"<={high}", 0, high),
            (f"<{high + 1}", 0, high),
            (f">={low}", low, None),
            (f">{low}", low + 1, None),
            (f"={low}", low, low),
            (f"[{low},{high}]", low, high),
        )

    def probability(self, depth):
        (a, left), (b, right), (bound, *steps) = self.state(depth), self.state(depth), self.steps()
        P, anywhere = self.P, self.x >= 0
        text, values = self.pick(
            (f"X {b}", P @ right),
            (f"F{bound} {b}", naive.until(P, anywhere, right, *steps)),
            (f"G{bound} {b}", 1 - naive.until(P, anywhere, ~right, *steps)),
            (f"{a} U{bound} {b}", naive.until(P, left, right, *steps)),
            (f"{a} R{bound} {b}", 1 - naive.until(P, ~left, ~right, *steps)),
            (f"{a} W {b}", naive.until(P, left, right) + 1 - naive.until(P, anywhere, ~left | right)),
            (f"G F {b}", self.limit @ (self.limit @ right > 1e-99)),
            (f"F G {b}", self.limit @ (self.limit @ ~right < 1e-99)),
        )
        return self.pick((f"P=? [ {text} ]", values), (f"P=? [ !({text}) ]", 1 - values))

    def query(self):
        (a, left), (b, right), steps = self.state(1), self.state(2), self.rng.integers(0, 8)
        P, ones = self.P, np.ones(len(self.x))
        return self.pick(
            self.probability(2),
            self.probability(1),
            (f"S=? [ {b} ]", self.limit @ right),
            (f'R{{"r_Steps"}}=? [ F {b} ]', naive.reward_until(P, ones, right)),
            (f"R{{{a}}}=? [ F {b} ]", naive.reward_until(P, left * 1.0, right)),
            (f"R{{x/2}}=? [ C<={steps} ]", naive.cumulative(P, self.x / 2, steps)),
            (f"R{{x/2}}=? [ I={steps} ]", np.linalg.matrix_power(P, steps) @ self.x / 2),
            ("R{x/2}=? [ S ]", self.limit @ self.x / 2),
            (f"R{{{a}}}=? [ C ]", naive.total(P, left * 1.0)),
        )

    def bounded_ltl(self, depth):
        """The text, whether it holds on a path from a position, and how far ahead it looks."""
        if depth == 0:
            text, truth = self.state(0)
            return f"({text})", lambda path, at: truth[path[at]], 0
        (a, left, reach), (b, right, other) = self.bounded_ltl(depth - 1), self.bounded_ltl(depth - 1)
        low, high = sorted(self.rng.integers(0, 3, 2).tolist())
        far = max(reach, other)

        def until(path, at):
            ends = range(at + low, at + high + 1)
            return any(right(path, end) and all(left(path, i) for i in range(at, end)) for end in ends)

        return self.pick(
            (f"(X {a})", lambda path, at: left(path, at + 1), reach + 1),
            (f"({a} U[{low},{high}] {b})", until, far + high),
            (
                f"(G<={high} {a})",
                lambda path, at: all(left(path, at + i) for i in range(high + 1)),
                reach + high,
            ),
            (f"({a} & {b})", lambda path, at: left(path, at) and right(path, at), far),
            (f"({a} => {b})", lambda path, at: not left(path, at) or right(path, at), far),
            (f"({a} <=> {b})", lambda path, at: left(path, at) == right(path, at), far),
        )


@pytest.mark.parametrize("batch", range(4))
def test_state_formulas_and_queries(batch):
    for seed in range(60 * batch, 60 * batch + 60):
        formulas = Formulas(seed, n=3 + seed % 6)
        text, expected = formulas.query()
        assert by_state(formulas.chain, text) == pytest.approx(expected, rel=1e-9, abs=1e-12), (seed, text)


def test_nested_path_formulas_against_every_path():
    for seed in range(80):
        formulas = Formulas(seed, n=4)
        text, holds, reach = formulas.bounded_ltl(2)
        expected = naive.enumerated(formulas.P, lambda path, holds=holds: holds(path, 0), reach)
        assert by_state(formulas.chain, f"P=? [ {text} ]") == pytest.approx(expected, abs=1e-12), (seed, text)


def test_a_nested_formula_where_nothing_leads_to_the_last_state():
    chain = chain_of([[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 1, 0], [0, 1, 0, 0]])
    assert list(by_state(chain, 'P=? [ G F "v1" ]')) == [0, 0, 0, 0]
    assert list(by_state(chain, 'P=? [ F G "v2" ]')) == pytest.approx([1, 1, 1, 1])
