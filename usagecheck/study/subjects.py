"""Whom the properties are asked of in one fit: its patterns, everyone, and on request some users."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from usagecheck.chains.chains import Chains
from usagecheck.chains.patterns import mixed, pooled_chain
from usagecheck.checking.checker import Task
from usagecheck.checking.counting.counter import RealSessions
from usagecheck.checking.results import POPULATION
from usagecheck.checking.subjects import Subject
from usagecheck.errors import OptionError
from usagecheck.models.estimation.weights import drawn_weights
from usagecheck.results.notes import Note, warning
from usagecheck.study.catalog import Catalog
from usagecheck.study.plans import Plan
from usagecheck.study.properties import Properties
from usagecheck.study.stored import StoredFit
from usagecheck.traces.resampling import Resampling
from usagecheck.whatif.counted import Copies
from usagecheck.whatif.scenario import Change


class Subjects:
    """The fits of one cut share its population, so that it is counted once."""

    def __init__(
        self,
        catalog: Catalog,
        draws: int | None,
        counting: bool = True,
        users: Sequence[str] = (),
        own_sessions: bool = True,
    ) -> None:
        """With so many draws, by default all. Without `counting`, every answer comes from a chain.

        Without `own_sessions`, so do those of single users.
        """
        self.catalog, self.draws, self._counting, self._users = catalog, draws, counting, dict.fromkeys(users)
        self._own_sessions = counting and own_sessions
        self._populations: dict[object, Subject] = {}
        self._copies: dict[object, Copies] = {}
        self._latest: tuple[StoredFit, list[Chains], list[Subject]] | None = None

    @cached_property
    def without_draws(self) -> "Subjects":
        return Subjects(self.catalog, 0, self._counting, list(self._users), self._own_sessions)

    def copies(self, stored: StoredFit, changes: Sequence[Change]) -> Copies:
        """A fit's sessions after the changes. Without patterns of sessions, the fits of one cut share them."""
        fit, sessions = stored.fit, self.catalog.sample(stored).sessions
        assert sessions is not None
        key = stored.cut_key if fit.members is None else stored.key, fit.spec.seed, *changes
        if (found := self._copies.get(key)) is None:
            pattern = np.zeros(len(sessions), np.int8) if fit.members is None else fit.members
            found = Copies.of(sessions, pattern, changes, fit.spec.seed, self.draws)
            self._copies = dict([*self._copies.items(), (key, found)][-2:])  # for a guess halved and doubled
        return found

    def tasks(self, plan: Plan, everyone: bool) -> list[Task]:
        stored, fit = plan.stored, plan.stored.fit
        if self._latest is None or self._latest[0] is not stored:
            patterns = fit.chains(self.draws)
            made = [Subject(name, patterns[k], self._pattern(stored, k)) for k, name in enumerate(fit.ids)]
            self._latest = stored, patterns, made
        patterns, subjects = self._latest[1], list(self._latest[2])
        if everyone and (self._counting or plan.joint_questions is None):
            subjects.append(self.population(stored))
        if plan.joint_questions is None:
            subjects += self._chosen_users(stored, patterns)
        tasks = [(subject, plan.questions) for subject in subjects if plan.questions.terms]
        if (
            plan.joint_questions
            and plan.joint_questions.terms
            and (joint := fit.model.joint(patterns, fit.own))
        ):
            tasks.append((Subject(POPULATION, joint), plan.joint_questions))
        return tasks

    def population(self, stored: StoredFit) -> Subject:
        spec = stored.fit.spec
        if (key := (stored.cut_key, spec.seed, spec.initial)) not in self._populations:
            sample = self.catalog.sample(stored)
            users = Resampling.of(len(sample.users), spec.seed, self.draws)
            log = RealSessions(sample.sessions, users) if self._counting and sample.sessions else None
            self._populations[key] = Subject(POPULATION, pooled_chain(sample, users, spec.initial), log)
        return self._populations[key]

    def notes(self, plans: Sequence[Plan]) -> dict[str, list[Note]]:
        """What to say of the chosen users, by the fit's key. Each must be in some fit."""
        notes: dict[str, list[Note]] = {plan.stored.key: [] for plan in plans}
        unknown = set(self._users)
        for plan in plans if self._users else ():
            stored, fit = plan.stored, plan.stored.fit
            if plan.joint_questions:
                wording = "Cut {fit} is a switching fit, in which no user has a chain of their own."
                notes[stored.key].append(warning("no-own-chain", wording, fit=fit.label))
                continue
            unknown &= (absent := set(self._users).difference(self.catalog.sample(stored).users))
            wording, place = (
                'User "{user}" has no session in cut {cut} of {log}.',
                {"cut": fit.slice.label, "log": stored.log.name},
            )
            notes[stored.key] += [
                warning("absent-user", wording, user=user, **place) for user in sorted(absent)
            ]
        if self._users and all(plan.joint_questions for plan in plans):
            raise OptionError(
                "--for-user: in a switching fit all users follow one chain. Ask for --population, or fit again "
                "without --switching."
            )
        if unknown:
            raise OptionError(
                f'--for-user: no user "{min(unknown)}" has a session in these fits. '
                "`usagecheck weights --format csv` lists the users."
            )
        return notes

    def _pattern(self, stored: StoredFit, k: int) -> RealSessions | None:
        fit = stored.fit
        if (
            not self._counting
            or fit.members is None
            or (sessions := self.catalog.sample(stored).sessions) is None
        ):
            return None
        users = Resampling.of(len(sessions.users), fit.spec.seed, self.draws if fit.posterior else 0)
        return RealSessions.of_pattern(sessions, users, fit.members == k)

    def _chosen_users(self, stored: StoredFit, patterns: list[Chains]) -> Iterator[Subject]:
        """A user's own chain is the patterns mixed by their weights. With patterns of sessions, theirs are counted."""
        fit = stored.fit
        for user in self._users:
            if user not in (sample := self.catalog.sample(stored)).users:
                continue
            index, log = np.array([sample.users.index(user)]), None
            weights = np.repeat(fit.weights[index], len(patterns[0]), axis=0)
            if fit.members is None and len(weights) > 1:
                weights[1:] = drawn_weights(fit.known_steps(sample), index, fit.posterior, fit.spec.seed)[
                    :, 0
                ]
            elif fit.members is not None and self._own_sessions and sample.sessions:
                log = RealSessions(sample.sessions.of_users(index), Resampling.of(1, 0))
            yield Subject(f"user {user}", mixed(patterns, weights), log)


def subjects_for(
    catalog: Catalog, asked: Properties, users: Sequence[str] = (), changing: bool = False
) -> Subjects:
    """One user's sessions are too few to splice, so where anything is `changing`, their own chain answers."""
    return Subjects(catalog, asked.draws, asked.source != "chain", users, not (changing or asked.scenario))
