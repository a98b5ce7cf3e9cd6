"""Follows the stacks that the monitor reads by itself. One that fails keeps its last desired state."""

from collections import ChainMap
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from lambda_drift.core.desired.state import STACK_PREFIX
from lambda_drift.core.errors import DriftError, described
from lambda_drift.core.identity import Target
from lambda_drift.core.runs.states import SourceState
from lambda_drift.services.cloudformation import StackState
from lambda_drift.services.table.items import Unstorable
from lambda_drift.workflows.monitor import Monitor
from lambda_drift.workflows.session import side_by_side
from lambda_drift.workflows.sources.stacks import StackChangingError, StackReader
from lambda_drift.workflows.sources.storing import SourceStore


@dataclass
class Stacks:
    """Follows the stacks of one target, for one run."""

    monitor: Monitor
    target: Target
    adopting: bool
    deadline: datetime
    listed_at: datetime | None = None
    in_progress: frozenset[str] = frozenset()
    """The ids of the stacks that are being updated, or whose update we have yet to read."""
    at_rest: dict[str, tuple[datetime, datetime]] = field(default_factory=dict)
    """By id, the stacks that are unchanged since they were last read, with that time and the time of the listing."""
    problems: list[str] = field(default_factory=list)
    _to_read_again: set[str] = field(default_factory=set, init=False)

    @property
    def regions(self) -> list[Target]:
        """The targets whose stacks these are."""
        return [self.target]

    def read_again(self, stack_ids: Iterable[str]) -> None:
        """Reads these stacks although they have not changed."""
        self._to_read_again = set(stack_ids)
        self.listed_at = None
        self.refresh(self.monitor.clock.now())
        self._to_read_again = set()

    def refresh(self, not_before: datetime) -> bool:
        """Brings desired state up to date with the stacks as of that time at least. True if anything was read."""
        if self.listed_at and self.listed_at > not_before:
            return False
        session, started_at = self.monitor.session, self.monitor.clock.now()
        try:
            reader = session.kept(
                (self.target, StackReader), lambda: StackReader(session.aws_in(self.target), self.target)
            )
            stacks = reader.stacks()
        except DriftError as error:
            self.problems, self.listed_at = [str(error)], started_at
            self.in_progress = frozenset(self.monitor.store.sources(self.target))  # any may have been updated
            return False
        known = self.monitor.store.sources(self.target)
        source_store = SourceStore(self.monitor, self.target, self.adopting)
        versions = {state.id: state.version for state in known.values() if state.id not in self._to_read_again}
        changed = [stack for stack in stacks if not stack.in_progress and versions.get(stack.id) != stack.version]
        self.at_rest = {
            stack.id: (read_at, started_at)
            for stack in stacks
            if versions.get(stack.id) == stack.version and (read_at := known[stack.id].read_at)
        }
        results = side_by_side(lambda stack: self._follow(reader, source_store, stack, known.get(stack.id)), changed, 4)
        # A stack that was made after our listing may already be known to another handler.
        gone = [
            known[stack_id]
            for stack_id in known.keys() - {stack.id for stack in stacks}
            if (known[stack_id].read_at or started_at) <= started_at
        ]
        undropped = [f"{state.label}: {problem}" for state in gone if (problem := source_store.drop(state))]
        unread = [stack.id for stack, (is_read, _) in zip(changed, results, strict=True) if not is_read]
        self.in_progress = frozenset([*(stack.id for stack in stacks if stack.in_progress), *unread])
        self.problems, self.listed_at = [problem for _, problem in results if problem] + undropped, started_at
        return bool(changed or gone)

    def _follow(
        self, reader: StackReader, source_store: SourceStore, stack: StackState, earlier: SourceState | None
    ) -> tuple[bool, str]:
        """Reads one stack into the table. Returns whether it was read, and what went wrong if anything did."""
        if self.monitor.clock.now() >= self.deadline:
            return False, ""
        try:
            source = reader.read(stack).sealed(self.monitor.keyring)
            here = tuple(
                found for found in source.declarations if found.function.target in (self.target, self.target.iam)
            )
            source_store.apply(replace(source, declarations=here), earlier, stack.changed_at, stack.version)
        except StackChangingError:
            return False, ""
        except Exception as error:
            return False, f"{STACK_PREFIX}{stack.name}: {described(error)}"
        return True, ""


@dataclass
class StacksOfAccount(Stacks):
    """Follows the stacks of all of an account's watched regions, since a stack in any can declare a role."""

    at_hand: Stacks | None = None
    """The stacks of one region, which this run has read already."""

    def __post_init__(self) -> None:
        self.in_progress = self.at_hand.in_progress if self.at_hand else frozenset()

    @property
    def regions(self) -> list[Target]:
        return [stacks.target for stacks in self._regions]

    def read_again(self, stack_ids: Iterable[str]) -> None:
        stack_ids = set(stack_ids)
        side_by_side(lambda stacks: stacks.read_again(stack_ids), self._regions)

    def refresh(self, not_before: datetime) -> bool:
        were_read = side_by_side(lambda stacks: stacks.refresh(not_before), self._regions)
        self.in_progress = frozenset().union(*(stacks.in_progress for stacks in self._regions))
        self.at_rest = dict(ChainMap(*(stacks.at_rest for stacks in self._regions)))
        return any(were_read)

    @cached_property
    def _regions(self) -> list[Stacks]:
        def of_region(target: Target) -> Stacks:
            if self.at_hand and self.at_hand.target == target:
                return self.at_hand
            try:
                state = self.monitor.store.target_state(target)
            except Unstorable:  # that stops the region's own runs, and no other
                return Stacks(self.monitor, target, False, self.deadline)
            return Stacks(self.monitor, target, not (state and state.adopted_at), self.deadline)

        return [of_region(target) for target in self.monitor.targets() if target.iam == self.target]
