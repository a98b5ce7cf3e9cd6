"""Gathers the stacks and CloudTrail's history for the monitor's deploy rule, and limits how long a search takes."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from lambda_drift.core.cloudtrail.attribution import Window
from lambda_drift.core.cloudtrail.ledger import HISTORY_GOES_BACK, HISTORY_LAGS_BY, Ledger
from lambda_drift.core.config import WatchedPart
from lambda_drift.core.desired.situation import Situation, start_of
from lambda_drift.core.runs.states import TargetState
from lambda_drift.core.settings.catalogue import EventName, events_behind
from lambda_drift.core.settings.values import Path
from lambda_drift.workflows.monitor import Monitor
from lambda_drift.workflows.sources.followed_stacks import Stacks

_LONGEST_SEARCH = timedelta(seconds=60)  # about 5,000 writes


@dataclass(frozen=True)
class SearchAhead:
    result: Future[Ledger]
    events: tuple[EventName, ...]
    started_at: datetime


@dataclass
class Evidence:
    """Holds one target's stacks and ledger, for one run or for one batch of events."""

    monitor: Monitor
    stacks: Stacks
    ledger: Ledger
    deployers: frozenset[str]
    new_parts: frozenset[WatchedPart] = frozenset()
    _searched_at: dict[EventName, datetime] = field(default_factory=dict, init=False)
    _has_failed: bool = field(default=False, init=False)
    _is_out_of_patience: bool = field(default=False, init=False)

    @classmethod
    def of_target(cls, state: TargetState, stacks: Stacks, ledger: Ledger) -> "Evidence":
        """Starts from what the target's earlier runs have learnt."""
        monitor = stacks.monitor
        return cls(monitor, stacks, ledger, frozenset(state.deployers), state.new_parts(monitor.config))

    def situation(self) -> Situation:
        monitor, stacks = self.monitor, self.stacks
        return Situation(
            monitor.clock.now(),
            monitor.config,
            self.ledger,
            stacks.adopting,
            stacks.in_progress,
            self.deployers,
            self.new_parts,
            stacks_at_rest=stacks.at_rest,
        )

    def inquire(self, inquiries: Mapping[str, Mapping[Path, Window]]) -> None:
        """Searches the history for whatever can have made these values, which are given by function."""
        situation, since = self.situation(), dict[EventName, datetime]()
        for name, windows in inquiries.items():
            for path, window in windows.items():
                if situation.is_complete(name, path, window):
                    continue
                start = self._start_of(window, situation.now)
                for event in events_behind(name, path):
                    if not self._is_searched(event, start, window.seen_at):
                        since[event] = min(start, since.get(event, start))
        self._search(since, [name for name, windows in inquiries.items() if windows])

    def search_ahead(
        self, events: Iterable[EventName], since: datetime, patience: timedelta, beside: Executor
    ) -> SearchAhead:
        """Starts to search for these events while the run reads. `take_in` waits for the result."""
        clock, trail = self.monitor.clock, self.monitor.session.trail(self.stacks.target)
        started_at, starts, known = clock.now(), dict.fromkeys(events, since), Ledger(searched=self.ledger.searched)
        give_up_at = min(self.stacks.deadline, started_at + patience)
        return SearchAhead(
            beside.submit(trail.search, known, starts, lambda _: clock.now() >= give_up_at), tuple(starts), started_at
        )

    def take_in(self, search: SearchAhead) -> None:
        found = search.result.result()
        if search.events:
            self._has_failed |= bool(found.failure)
            # A failure that an earlier run left behind is over once a lookup succeeds.
            self.ledger = replace(self.ledger, failure=self.ledger.failure if self._has_failed else "").joined_with(
                found
            )
            self._searched_at = dict.fromkeys(search.events, search.started_at) | self._searched_at

    def _start_of(self, window: Window, now: datetime) -> datetime:
        """Gives the time from which to search.

        A target's first reading goes back as far as it has time for, since edits can be older than the monitor.
        """
        goes_far_back = window.since is None and self.stacks.adopting and not self._is_out_of_patience
        first_day = (now - HISTORY_GOES_BACK).replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)
        return first_day if goes_far_back else start_of(window)

    def _is_searched(self, event: EventName, start: datetime, seen_at: datetime) -> bool:
        """Tells whether this run has already searched all that the history had by `seen_at`."""
        searched_at = self._searched_at.get(event)
        if searched_at is None or searched_at < seen_at:
            return False
        return self.ledger.covers([event], start, searched_at - HISTORY_LAGS_BY)

    def _search(self, since: Mapping[EventName, datetime], names: list[str]) -> None:
        clock, target = self.monitor.clock, self.stacks.target
        if not since or self._has_failed:  # what is denied or throttled now is tried again in the next run
            return
        started_at = clock.now()
        give_up_at = min(self.stacks.deadline, started_at + _LONGEST_SEARCH)
        functions = [target.function(name) for name in names]
        trail = self.monitor.session.trail(target)
        self.ledger = trail.search(self.ledger, since, lambda _: clock.now() >= give_up_at, functions)
        self._searched_at |= dict.fromkeys(since, started_at)
        self._has_failed = bool(self.ledger.failure)
        self._is_out_of_patience |= clock.now() >= give_up_at
