"""Searches CloudTrail's history for a command such as `check`, and limits how long the command waits for that.

The deploy rule then judges by the ledger that this fills.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import count
from threading import Event
from typing import TypeAlias

from lambda_drift.core.cloudtrail.journal import search_from
from lambda_drift.core.cloudtrail.ledger import HISTORY_GOES_BACK, HISTORY_LAGS_BY, Ledger
from lambda_drift.core.comparison.by_history import ByHistory, paths_needing_history
from lambda_drift.core.desired.situation import Situation
from lambda_drift.core.desired.state import Desired
from lambda_drift.core.identity import FunctionId, Target
from lambda_drift.core.live.reading import Reading
from lambda_drift.core.monitor.record import read_of
from lambda_drift.core.settings.catalogue import SETTINGS, EventName, events_behind
from lambda_drift.core.settings.selection import selects
from lambda_drift.core.settings.shapes import Records
from lambda_drift.core.settings.values import Path
from lambda_drift.workflows.session import Session

PATIENCE = timedelta(seconds=15)
_PATIENCE_WITHOUT_DRIFT = timedelta(seconds=8)
_A_SEARCH_STAYS_FRESH = timedelta(seconds=45)

Sought: TypeAlias = tuple[Desired, Reading, Sequence[Path]]
"""A reading, with the paths of the values whose makers are wanted."""


@dataclass
class Lookups:
    """Holds what one command has looked up in one target."""

    session: Session
    target: Target
    ledger: Ledger = field(default_factory=Ledger)
    _created_at: datetime = field(init=False)
    _since: datetime = field(init=False)
    _examined: set[EventName] = field(default_factory=set, init=False)

    def __post_init__(self) -> None:
        self._created_at = self.session.clock.now()
        self._since = self._created_at - HISTORY_GOES_BACK

    def situation(self) -> Situation:
        return Situation(self.session.clock.now(), self.session.config, self.ledger)

    def by_history(self, declared: Desired, reading: Reading) -> ByHistory:
        """Holds one reading, and what its sources declare, against all that has been looked up so far."""
        return ByHistory(declared, reading, self.situation())

    @contextmanager
    def examining(self, declared: Mapping[FunctionId, Desired], settings: Sequence[str] = ()) -> Iterator[None]:
        """Searches, while the block reads the functions, for edits that their sources could have copied or missed.

        Each kind of write gets its newest page, however long that takes. Older pages are read while there is time.
        """
        events = _events_behind(
            {
                function: [path for path in paths_needing_history(desired) if selects(settings, path)]
                for function, desired in declared.items()
            }
        )
        clock, is_read, has_failed, pages = self.session.clock, Event(), Event(), count()
        give_up_at = clock.now() + _PATIENCE_WITHOUT_DRIFT

        def is_enough(_: Ledger) -> bool:
            has_every_first_page = next(pages) >= len(events)
            return has_failed.is_set() or (has_every_first_page and is_read.is_set() and clock.now() >= give_up_at)

        with ThreadPoolExecutor(1) as beside:
            searching = beside.submit(self._search, events, is_enough, list(declared))
            try:
                yield
            except BaseException:
                has_failed.set()
                raise
            is_read.set()
            searching.result()
        self._examined = events

    def examine(self, declared: Mapping[FunctionId, Desired], settings: Sequence[str] = ()) -> None:
        """Makes the search of `examining` for subjects that have been read already."""
        with self.examining(declared, settings):
            pass

    def correct_sources(
        self, declared: Mapping[FunctionId, Desired], readings: Iterable[Reading], settings: Sequence[str] = ()
    ) -> list[tuple[Reading, Desired]]:
        """Pairs each reading with what its sources declare, as the history corrects that.

        If `readings` is lazy, the reads and the search run side by side.
        """
        with self.examining(declared, settings):
            readings = list(readings)
        return [(live, self.by_history(declared[live.function], live).desired) for live in readings]

    def find_makers(self, sought: Sequence[Sought], is_called_off: Callable[[], bool] = lambda: False) -> None:
        """Searches until the maker of each reading's value at each of its paths is known, or patience runs out."""
        clock, started_at = self.session.clock, self.session.clock.now()
        remaining = list(sought)

        def is_enough(ledger: Ledger) -> bool:
            situation = Situation(started_at, self.session.config, ledger)
            # Only the first that is still unknown is tried again for each page, so thousands cost no more than a few.
            while remaining and self._are_makers_known(*remaining[-1], situation):
                remaining.pop()
            return not remaining or is_called_off() or clock.now() >= started_at + PATIENCE

        situation = self.situation()
        remaining[:] = [subject for subject in remaining if not self._are_makers_known(*subject, situation)]
        paths = {reading.function: paths for _, reading, paths in remaining}
        until = _fresh_until(started_at)
        events = {event for event in _events_behind(paths) if not self.ledger.covers([event], self._since, until)}
        self._search(events, is_enough, list(paths))

    def has_nothing_on(self, reading: Reading) -> bool:
        """Tells whether what was looked up leaves a comparison that found no drift as it is."""
        return not (self.ledger.failure or self.ledger.writes_to(reading.function.name, reading.handles))

    @property
    def notes(self) -> list[str]:
        """Says what a report lacks, where the history could not be read to its end."""
        if self.ledger.failure:
            return [f"Authors could not be looked up: {self.ledger.failure}."]
        until = self._created_at - HISTORY_LAGS_BY
        gaps = (gap for event in self._examined for gap in self.ledger.gaps(event, self._since, until))
        ends = [gap.end for gap in gaps if gap.end - gap.start > timedelta(minutes=1)]
        if not ends:
            return []
        return [f"Edits that a source copied or can't show were looked for back to {max(ends):%Y-%m-%d %H:%M} UTC."]

    def _search(
        self, events: Collection[EventName], is_enough: Callable[[Ledger], bool], functions: Sequence[FunctionId]
    ) -> None:
        if events and not self.ledger.failure:
            trail = self.session.trail(self.target)
            self.ledger = trail.search(self.ledger, dict.fromkeys(events, self._since), is_enough, functions)

    def _are_makers_known(
        self, declared: Desired, reading: Reading, paths: Sequence[Path], situation: Situation
    ) -> bool:
        """Tells whether each value has a maker that no further page could displace."""
        by_history = ByHistory(declared, reading, situation)
        for path in paths:
            ruling = by_history.ruling_on(path)
            if ruling.maker is None:
                return False
            # A call that writes a whole function, record or group also fits a value that a later call has put back.
            is_of_a_record = len(path) > 1 and isinstance(SETTINGS[path[0]].shape, Records)
            puts_a_record = is_of_a_record and not ruling.maker.operation.startswith("Update")
            writes_everything = ruling.maker.creates or ruling.maker.effect.edits or puts_a_record
            is_plain_edit = ruling.is_final and ruling.answer == "hand edit" and not writes_everything
            events = events_behind(reading.function.name, path)
            # What was written after the read can't have made the value, however long the other reads have taken since.
            read_at = max(reading.as_of(read_of(path)), self._created_at)
            since, until = search_from(ruling.maker.at, read_at), _fresh_until(read_at)
            if not (is_plain_edit or situation.ledger.covers(events, since, until)):
                return False
        return True


def _events_behind(paths: Mapping[FunctionId, Iterable[Path]]) -> set[EventName]:
    return {
        event for function, sought in paths.items() for path in sought for event in events_behind(function.name, path)
    }


def _fresh_until(needed_at: datetime) -> datetime:
    """Gives how far a search must reach, so that one made a moment before is not repeated for the seconds since."""
    return needed_at - _A_SEARCH_STAYS_FRESH - HISTORY_LAGS_BY
