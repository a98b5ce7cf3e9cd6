"""Starts looking for the authors of drift shortly before a long read ends, so that the report need not wait for them.

It starts no sooner, since CloudTrail's quota is small and its newest minutes would be missing.
"""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event

from lambda_drift.core.cloudtrail.ledger import Ledger
from lambda_drift.core.desired.state import Desired
from lambda_drift.core.identity import FunctionId
from lambda_drift.core.live.reading import Reading
from lambda_drift.core.settings.values import Path
from lambda_drift.workflows.lookups import Lookups, Sought

_PART_STILL_TO_READ = 0.05
_FEWEST_FUNCTIONS = 100  # the last readings of fewer arrive too close together for a lookup


class EarlySearch:
    """Collects readings as they arrive, and searches for the makers of their drift in another thread."""

    def __init__(self, lookups: Lookups, functions: int) -> None:
        """`functions` is how many will be read. `lookups` must be its own, as another thread fills them."""
        self._lookups, self._functions = lookups, functions
        self._read: dict[FunctionId, Sought] = {}
        self._searching: Future[None] | None = None
        self._has_read_all = Event()

    def take(self, desired: Desired, live: Reading, drifted: Sequence[Path]) -> None:
        """Notes one more reading, and starts the search if few are left."""
        self._read[live.function] = (desired, live, drifted)
        is_near_the_end = self._functions - len(self._read) <= self._functions * _PART_STILL_TO_READ
        if is_near_the_end and self._functions >= _FEWEST_FUNCTIONS and not self._searching:
            sought = [(desired, live, paths) for desired, live, paths in self._read.values() if paths]
            beside = ThreadPoolExecutor(1)
            self._searching = beside.submit(self._lookups.find_makers, sought, self._has_read_all.is_set)
            beside.shutdown(wait=False)

    def finish(self) -> Ledger:
        """Stops the search after the page that it is reading, and gives what it has found."""
        self._has_read_all.set()
        if self._searching:
            self._searching.result()
        return self._lookups.ledger
