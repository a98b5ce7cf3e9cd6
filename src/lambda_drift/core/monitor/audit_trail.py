"""Builds the audit trail from entries of history: which writes were one change, and the times to detect and resolve."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from lambda_drift.core.cloudtrail.author import DEPLOY_TOOLS, Author
from lambda_drift.core.identity import FunctionId
from lambda_drift.core.monitor.history import Coverage, Decision, Entry
from lambda_drift.core.settings.fingerprints import SECRET_SETTINGS
from lambda_drift.core.settings.shapes import Severity
from lambda_drift.core.settings.values import EXISTENCE, Path, Unknown, Value, overlap

_ONE_DEPLOY = timedelta(hours=1)
_SAME_MOMENT = timedelta(seconds=1)  # CloudTrail cuts its times to whole seconds


@dataclass(frozen=True)
class OutsideChange:
    """A change made outside a deploy, from its making to its end."""

    function: FunctionId
    path: Path
    desired: Value
    live: Value
    severity: Severity | None
    author: Author | None
    detected_at: datetime
    decision: Decision = "open"
    decided_by: str = ""
    reason: str = ""
    resolved_at: datetime | None = None

    @property
    def time_to_detect(self) -> timedelta | None:
        return max(self.detected_at - self.author.at, timedelta(0)) if self.author else None

    @property
    def time_to_resolve(self) -> timedelta | None:
        return self.resolved_at - self.detected_at if self.resolved_at else None


@dataclass(frozen=True)
class AuditTrail:
    since: datetime
    until: datetime
    changes: tuple[OutsideChange, ...]
    updates: tuple[Entry, ...]
    """The updates of desired state and of the monitor's rules. JSON reports have them as `moves`."""
    days: tuple[Coverage, ...]
    not_read: tuple[str, ...] = ()
    """A sentence for each item of the history that could not be opened."""


def audit_trail(entries: Iterable[Entry], days: Iterable[Coverage], since: datetime, until: datetime) -> AuditTrail:
    """Gives the audit trail of a period.

    The entries should run from `since` to the present, so that a change in the period shows how it ended.
    """
    ordered = sorted(entries, key=lambda entry: entry.at)
    changes = [change for change in _with_writes(_changes(ordered), ordered) if not _was_deploy(change)]
    return AuditTrail(
        since,
        until,
        tuple(
            sorted((change for change in changes if change.detected_at <= until), key=lambda change: change.detected_at)
        ),
        tuple(entry for entry in ordered if entry.event in ("desired", "rules") and entry.at <= until),
        tuple(sorted(days, key=lambda coverage: (coverage.day, coverage.target))),
    )


def _outside_change(entry: Entry, function: FunctionId) -> OutsideChange:
    return OutsideChange(function, entry.path, entry.before, entry.after, entry.severity, entry.author, entry.at)


def _changes(entries: list[Entry]) -> list[OutsideChange]:
    ended: list[OutsideChange] = []
    current: dict[tuple[FunctionId, Path], OutsideChange] = {}
    for entry in entries:
        if entry.function is None:
            continue
        key = (entry.function, entry.path)
        if entry.event in ("opened", "changed"):
            if key in current:
                ended.append(replace(current[key], decision="superseded", resolved_at=entry.at))
            current[key] = _outside_change(entry, entry.function)
        elif entry.event in ("snoozed", "resolved") and key in current:
            change = current[key]
            snooze = f"snoozed before by {change.decided_by}: {change.reason}" if change.decision == "snoozed" else ""
            current[key] = replace(
                change,
                author=change.author or entry.author,
                decision=entry.decision or "snoozed",
                decided_by=entry.by,
                reason=entry.reason or snooze,
            )
            if entry.event == "resolved":
                ended.append(replace(current.pop(key), resolved_at=entry.at))
    return [*ended, *current.values()]


def _was_deploy(change: OutsideChange) -> bool:
    """Tells whether a deploy tool made it, and only its source was late."""
    return change.decision == "deployed" and change.author is not None and change.author.via in DEPLOY_TOOLS


def _with_writes(changes: list[OutsideChange], entries: list[Entry]) -> list[OutsideChange]:
    """Gives each write to the change that it made or ended. One that fits none was undone or is ignored."""
    by_function: dict[FunctionId, list[OutsideChange]] = defaultdict(list)
    for change in changes:
        by_function[change.function].append(change)
    declared: dict[FunctionId | None, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.event == "desired":
            declared[entry.function].append(entry)
    # The latest first, since of several late writes the last one made the value that was found.
    writes = sorted((entry for entry in entries if entry.event == "write"), key=_made_at, reverse=True)
    writes_by_function: dict[FunctionId | None, list[Entry]] = defaultdict(list)
    for write in writes:
        writes_by_function[write.function].append(write)
    unmatched, of_existence = [], defaultdict(list)
    for write in writes:
        if write.function is None or write.author is None:
            continue
        if _credit(write, write.author, by_function[write.function], writes_by_function[write.function]):
            continue
        if not any(_declares(update, write) for update in declared[write.function]):
            unmatched.append(replace(_outside_change(write, write.function), reason=write.reason, decision="no drift"))
        elif write.path == EXISTENCE:
            of_existence[write.function].append(write.author)
    unmatched = [change for change in unmatched if not _is_part_of(change, of_existence[change.function])]
    return [*(change for changes in by_function.values() for change in changes), *reversed(unmatched)]


def _is_part_of(change: OutsideChange, deploys: Iterable[Author]) -> bool:
    """Tells whether one of these creations or deletions of the function made it, since those take several calls."""
    author = change.author
    return author is not None and any(
        deploy.principal == author.principal and abs(deploy.at - author.at) < _ONE_DEPLOY for deploy in deploys
    )


def _credit(write: Entry, author: Author, changes: list[OutsideChange], writes: list[Entry]) -> bool:
    """Enters the author in the change that the write made or ended, if there is one. Its event can have come late."""
    related = [(index, change) for index, change in enumerate(changes) if overlap(change.path, write.path)]
    if any(change.author == author for _, change in related):
        return True
    for index, change in related:
        if change.author is None and _may_have_made(write, change):
            if not _has_rival_makers(change, writes):
                changes[index] = replace(change, author=author)
            return True
        is_in_its_time = change.resolved_at and change.detected_at - _SAME_MOMENT <= author.at <= change.resolved_at
        if change.decision == "restored" and is_in_its_time and change.decided_by in ("", author.principal):
            changes[index] = replace(change, decided_by=author.principal)
            return True
    return False


def _may_have_made(write: Entry, change: OutsideChange) -> bool:
    """Tells whether the write was made before the change was found, and was not known until then."""
    return overlap(change.path, write.path) and _made_at(write) <= change.detected_at <= write.at


def _has_rival_makers(change: OutsideChange, writes: list[Entry]) -> bool:
    """Tells whether several principals may have made a value that CloudTrail hides."""
    if change.path[0] not in SECRET_SETTINGS:
        return False
    return len({write.author.principal for write in writes if write.author and _may_have_made(write, change)}) > 1


def _made_at(write: Entry) -> datetime:
    return write.author.at if write.author else write.at


def _declares(update: Entry, write: Entry) -> bool:
    """Tells whether a source came to intend, at about that time, what a pipeline's call wrote."""
    if write.author is None or write.author.via == "console" or not overlap(update.path, write.path):
        return False
    is_tool = write.author.via in DEPLOY_TOOLS
    is_plain = update.path == write.path and write.after is not None and not isinstance(write.after, Unknown)
    is_declared = update.reason in ("declared", "default") or (is_tool and update.reason == "deployed")
    is_same = update.after == write.after if is_plain else write.author.via != "cli"
    return (is_declared or update.path == EXISTENCE) and is_same and abs(update.at - write.at) < _ONE_DEPLOY
