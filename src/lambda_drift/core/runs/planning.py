"""Decides which functions a run reads in full and in which order, and up to which size a fleet is read whole.

A run can stop anywhere, and nothing starves.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from math import ceil

from lambda_drift.core.comparison.compare import aligned
from lambda_drift.core.config import Config
from lambda_drift.core.errors import Cause
from lambda_drift.core.live.reading import Reading
from lambda_drift.core.monitor.record import Record, read_of
from lambda_drift.core.runs.states import AuditRequest
from lambda_drift.core.settings.catalogue import SETTINGS
from lambda_drift.core.settings.diff import differences
from lambda_drift.core.settings.paths import any_match
from lambda_drift.core.settings.reads import ALL_READS, QUICK_READS, Read

SMALL_FLEET = 50
SHARED_CALLS_PER_FUNCTION = 6
FUNCTIONS_A_PAGE = 50

_NEVER = datetime.min.replace(tzinfo=UTC)
_IN_LISTINGS = [name for name, setting in SETTINGS.items() if setting.read in QUICK_READS - {Read.FUNCTION}]
_SHARE_OF_THE_LONGEST_UNREAD = 0.8


def has_changed(record: Record, listed: Reading) -> bool:
    """Tells whether the listings show anything but what we saw last."""
    last_known = record.last_known
    if not last_known.exists or listed.revision != last_known.revision:
        return True
    if all(listed.settings.get(name) == last_known.settings.get(name) for name in _IN_LISTINGS):
        return False
    found = differences(listed.function.name, last_known.settings, aligned(listed, last_known.settings).settings)
    # A listing's own failures count too, so that they are recorded. Those of earlier runs are tried again anyway.
    return any(
        difference.path[0] in _IN_LISTINGS and (not difference.unknown or difference.unknown.failed)
        for difference in found
    )


def capacity(shared_calls: float, functions: int) -> int:
    """Gives how many full reads fit in a run's calls, beside the listing of the functions.

    For each full read, the run may also list one page of published versions.
    """
    return max(int((shared_calls - functions / FUNCTIONS_A_PAGE) / (SHARED_CALLS_PER_FUNCTION + 1)), 1)


@dataclass(frozen=True)
class Rotation:
    """Spreads a fleet's full reads over the runs."""

    functions: int
    capacity: int
    """How many full reads one run has time for."""
    config: Config
    with_journal: bool
    vouched_since: datetime | None = None
    """The journal says nothing of a function that was last read before this, so that is due."""

    @property
    def longest_unread(self) -> timedelta:
        return self.config.longest_unread(with_journal=self.with_journal)

    @property
    def per_run(self) -> int:
        """Gives how many full reads a run should make.

        A small fleet is read in full on every run, and the share shrinks from there until `full_read` holds it.
        """
        runs = max(self.longest_unread // self.config.schedule, 1)
        return max(ceil(self.functions / runs), min(self.functions, SMALL_FLEET**2 // max(self.functions, 1)))

    @property
    def assured_per_run(self) -> int:
        """Gives how many full reads go before all else.

        The rest of a run's time is for findings, audits and what has changed.
        """
        return max(min(self.per_run, int(self.capacity * _SHARE_OF_THE_LONGEST_UNREAD)), 1)

    @property
    def period(self) -> timedelta:
        """Gives how long it takes until every function has had a full read."""
        return self.config.schedule * max(ceil(self.functions / self.assured_per_run), 1)


def denied_everywhere(fleet: Iterable[Record]) -> frozenset[Read]:
    """Gives the reads that were last denied for every function, as before a policy is updated.

    To try those again for each function would only use up quota. The full reads go on trying them.
    """
    denied = [
        {read_of(path) for path, why in known.unreadable.items() if len(path) == 1 and why.cause is Cause.DENIED}
        for record in fleet
        if (known := record.last_known).full_read_at
    ]
    return frozenset(set.intersection(*denied) if denied else ())


def further_reads(
    fleet: Iterable[Record],
    wanted: dict[str, frozenset[Read]],
    audit: AuditRequest | None,
    rotation: Rotation,
    started_at: datetime,
) -> dict[str, frozenset[Read]]:
    """Gives what a run has yet to read after the quick reads, by function and in order.

    `wanted` are the reads that writes, findings and failures call for.
    """
    by_age = sorted(fleet, key=lambda record: (_full_read_at(record), record.function.name))
    unread = [record for record in by_age if _full_read_at(record) < started_at]
    done = len(by_age) - len(unread)
    due_before = max(started_at - rotation.longest_unread, rotation.vouched_since or _NEVER)
    due = [
        record.function.name
        for rank, record in enumerate(unread, start=done)
        if rank < rotation.per_run or _full_read_at(record) < due_before
    ]
    audited = [record.function.name for record in by_age if audit and awaits_audit(record, audit)]
    # Without the journal, a new revision is the only sign that a deploy may have changed more.
    revised = [record.function.name for record in unread if record.last_known.is_revised and not rotation.with_journal]
    urgent = [
        record.function.name
        for record in by_age
        if record.outdated_reads or any(found.is_settling for found in record.findings.values())
    ]
    in_full = {*due, *audited, *revised}
    assured = due[: max(rotation.assured_per_run - done, 0)]
    order = (*assured, *urgent, *audited, *revised, *wanted, *due)
    return {name: ALL_READS if name in in_full else wanted[name] for name in order if name in in_full or name in wanted}


def _full_read_at(record: Record) -> datetime:
    return record.last_known.full_read_at or _NEVER


def awaits_audit(record: Record, audit: AuditRequest) -> bool:
    """Tells whether somebody has asked for this function since its last full read."""
    read_at = _full_read_at(record)
    return any_match(record.function.name, [glob for glob, asked_at in audit.asked_at.items() if read_at < asked_at])
