"""A log and a fit, with their places in the study. A log has a folder, in it each cut, and in that each K."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

from usagecheck.analysis.inputs import NamedLog
from usagecheck.logs.spec import LogSpec
from usagecheck.models.fit import Fit
from usagecheck.results.place import Place
from usagecheck.traces.cuts import Slice
from usagecheck.traces.spec import SliceSpec, TraceSpec


@dataclass(frozen=True)
class StoredLog(NamedLog):
    key: str  # its folder
    log_spec: LogSpec
    trace_spec: TraceSpec
    places: tuple[Sequence[str], ...]  # what was named: relative to the study, and absolute
    contents: str  # digest of the files
    reading: str  # digest of all that the kept traces depend on
    columns: tuple[str, ...]  # the extra ones that the kept traces hold
    # The goals and stages that it was read for, so that custom events of these names were kept.
    wanted: tuple[str, ...]

    def cut_key(self, cut: Slice) -> str:
        """The folder of a cut: `cut-0-30`. A digest keeps apart the labels that a file name cannot spell."""
        name = re.sub(r"[^a-z0-9.]+", "-", cut.label.lower())[:60].strip("-.")
        if not re.fullmatch(r"[0-9.]{1,20}:[0-9.]{0,20}", cut.label):
            name += "-" + hashlib.sha256(cut.label.encode()).hexdigest()[:8]
        return f"{self.key}/cut-{name}"


@dataclass(frozen=True)
class StoredFit:
    key: str  # its folder
    log: StoredLog
    fit: Fit
    slicing: SliceSpec  # the options that gave its slice, among others
    capped: bool  # whether very heavy users counted for less

    @property
    def cut_key(self) -> str:
        return self.log.cut_key(self.fit.slice)

    @property
    def place(self) -> Place:
        return Place(self.log.name, self.fit.slice.label, self.fit.K, self.fit.model.name, self.fit.per)

    @property
    def is_latest(self) -> bool:
        """The latest fit of a cut and K has the folder `K4`, and those by other models `K4-MODEL`."""
        return self.key == f"{self.cut_key}/K{self.fit.K}"
