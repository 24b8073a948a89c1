"""On sessions that a Markov chain made, splicing must give what the same scenario does to that chain."""

import numpy as np
import pytest

from tests.checking.chains import chain_of, random_matrix
from usagecheck.chains.traffic import session_traffic
from usagecheck.simulation.walks import draw_traces
from usagecheck.traces.vocabulary import is_screen
from usagecheck.whatif.changes import changed
from usagecheck.whatif.scenario import Change, Scenario
from usagecheck.whatif.splicing import splicer

SHORTCUT, SKIP = Change("add shortcut", "v2", "v4", 0.3), Change("remove view", view="v3", reroute="skip")
SPREAD, MERGE = (
    Change("remove link", "v1", "v2", reroute="spread"),
    Change("merge views", view="v1", absorbed=("v5",)),
)
CUT_OFF = [Change("remove link", f"v{i}", "v4", reroute_to="v1") for i in (2, 3, 5)]
SCENARIOS = {
    "a shortcut": [SHORTCUT],
    "instead of": [Change("add shortcut", "v2", "v4", 0.5, instead_of="v3")],
    "a skip": [SKIP],
    "a spread": [SPREAD],
    "an opening": [Change("open on", view="v3", share=0.6)],
    "leaving": [Change("remove view", view="v3", reroute="leave")],
    "a shortcut out of a view, then skipping it": [Change("add shortcut", "v3", "v5", 0.5), SKIP],
    "a skip, then removing a link that it makes": [SKIP, SPREAD],
    "two skips": [SKIP, Change("remove view", view="v2", reroute="skip")],
    "a shortcut to a view that was cut off": [*CUT_OFF, SHORTCUT],
    "a merge between the two": [*CUT_OFF, MERGE, SHORTCUT],
    "a shortcut out of a merged view": [MERGE, Change("add shortcut", "v1", "v3", 0.4)],
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_visits_a_session_are_those_of_the_changed_chain(name):
    generator = np.random.default_rng(0)
    matrix = random_matrix(generator, 7, exits=6)
    matrix[[0, 6]] = 0, 0.5, 0.3, 0.2, 0, 0, 0
    matrix[1, 4] = 0
    matrix[np.diag_indices(7)] = 0
    chain, S = chain_of(matrix / matrix.sum(axis=1, keepdims=True)), 60_000
    sessions = draw_traces(chain, np.ones((S, 1)), np.full(S // 4, 4), 1000, generator)
    after, _ = splicer(sessions, np.zeros(S, np.int8), SCENARIOS[name])(np.ones(S, bool), generator)
    exact = session_traffic(changed(chain, Scenario("", "", tuple(SCENARIOS[name])), "").chains)[0][0]
    screens = is_screen(chain.views)
    assert (np.bincount(after.states, minlength=7) / len(after))[screens] == pytest.approx(
        exact[screens], rel=0.03, abs=0.005
    )
