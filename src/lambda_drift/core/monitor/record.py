"""Defines a record: all that the monitor keeps of one subject, and how many of its writes it keeps for how long.

It is one item, so it is never half written.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta

from lambda_drift.core.cloudtrail.attribution import Window
from lambda_drift.core.cloudtrail.journal import reads_outdated_by
from lambda_drift.core.cloudtrail.write import Write
from lambda_drift.core.comparison.compare import compare, unmanaged
from lambda_drift.core.comparison.ignoring import is_ignored
from lambda_drift.core.comparison.report import Comparison, Drift
from lambda_drift.core.comparison.severity import SEVERITY_IF_MISSING
from lambda_drift.core.config import Config
from lambda_drift.core.desired.first_sight import paths_in_question
from lambda_drift.core.desired.sources_say import SourcesSay
from lambda_drift.core.desired.state import EDITED, UNDEFINED, Desired, Question, Replaced, carried_over
from lambda_drift.core.errors import Cause
from lambda_drift.core.identity import FunctionId
from lambda_drift.core.live.reading import Reading
from lambda_drift.core.live.responses import Handles
from lambda_drift.core.monitor.finding import Finding
from lambda_drift.core.monitor.history import Entry
from lambda_drift.core.monitor.news import Alert, Notice
from lambda_drift.core.settings.catalogue import ROOT, SETTINGS, all_unknown, root_of
from lambda_drift.core.settings.paths import glob_for
from lambda_drift.core.settings.reads import ALL_READS, IAM_READS, Read
from lambda_drift.core.settings.shapes import Records
from lambda_drift.core.settings.values import (
    EXISTENCE,
    Fingerprinted,
    Path,
    Unknown,
    is_unknown_for,
    known_tags,
    leaves,
    value_at,
    with_value,
)

MOST_WRITES_KEPT = 100
WRITES_KEPT_FOR = timedelta(days=1)
_UNDOING_GOES_UNSEEN_FOR = timedelta(hours=1)  # one that lasts longer is found by a run
NEVER_READ = Unknown("the monitor has yet to read it", failed=True, cause=Cause.NEVER_READ)


@dataclass(frozen=True)
class LastKnown:
    """The last value that each setting was seen to hold."""

    settings: Fingerprinted = field(default_factory=lambda: all_unknown(NEVER_READ))
    exists: bool | None = None
    """Whether the subject exists. It is None until a read has told."""
    at: dict[Read, datetime] = field(default_factory=dict)
    """When each read last succeeded."""
    full_read_at: datetime | None = None
    """When we last tried every read."""
    revision: str = ""
    is_revised: bool = False
    """The revision has changed since the last full read, which is a reason to read sooner and no more."""
    unreadable: dict[Path, Unknown] = field(default_factory=dict)
    """The paths at which the latest attempt failed, each with the reason."""
    handles: Handles = field(default_factory=dict)
    """The ids by which AWS's calls name its triggers and the like, each with the paths that it stands for."""
    volatile: dict[Path, Unknown] = field(default_factory=dict)

    @property
    def tags(self) -> dict[str, str] | None:
        return known_tags(self.settings)

    @property
    def failures(self) -> list[str]:
        return list(dict.fromkeys(unknown.reason for unknown in self.unreadable.values() if unknown.failed))

    def as_reading(self, function: FunctionId, at: datetime) -> Reading:
        exists = self.exists is not False
        return Reading(function, self.settings, at, at, exists, handles=self.handles, volatile=self.volatile)


@dataclass(frozen=True, order=True)
class User:
    """A function that uses a role or a policy."""

    function: FunctionId
    tags: tuple[tuple[str, str], ...] = ()
    """The function's tags by which alerts are routed. Where its desired and live tags differ, it is a user twice."""


@dataclass(frozen=True)
class Record:
    function: FunctionId
    desired: Desired = field(default_factory=Desired)
    last_known: LastKnown = field(default_factory=LastKnown)
    findings: dict[Path, Finding] = field(default_factory=dict)
    writes: tuple[Write, ...] = ()
    """The recent writes, oldest first."""
    writes_forgotten_until: datetime | None = None
    """The time of the latest write that was dropped because there were too many, if any was."""
    excluded: bool = False
    was_unmanaged: bool = False
    """It was unmanaged when it was excluded. So a tag that is set and removed again does not get it adopted."""
    version: int = 0
    """The version of the stored item. It is 0 while there is none."""
    accepted: dict[Path, Finding] = field(default_factory=dict)
    """The hand edits that were accepted and are still live, so that a deploy which overwrites one can be told."""
    damage: str = ""
    """Why its item can't be opened. Nothing is then known of it, and nothing is written over it."""
    users: tuple[User, ...] = ()
    """For a role or a policy, the functions that use it. It is watched only while it has any."""

    def __post_init__(self) -> None:
        """Gives a role or a policy its own settings, since a blank `Desired` or `LastKnown` has a function's."""
        if self.function.kind == "function":
            return
        for member, unknown in (("desired", UNDEFINED), ("last_known", NEVER_READ)):
            if (side := getattr(self, member)).settings.keys() & ROOT.by_name.keys():
                object.__setattr__(self, member, replace(side, settings=all_unknown(unknown, self.function.name)))

    @property
    def used_by(self) -> tuple[FunctionId, ...]:
        return tuple(dict.fromkeys(user.function for user in self.users))

    @property
    def tag_views(self) -> list[dict[str, str]]:
        """Gives a function's tags as they are, and as they should be."""
        return [known_tags(side.settings) or {} for side in (self.last_known, self.desired)]

    @property
    def is_unused(self) -> bool:
        return self.function.kind != "function" and not (self.users or self.damage)

    @property
    def is_gone(self) -> bool:
        """Tells whether it is deleted and not missed. Its record is kept for a day, for the sake of late events."""
        return self.last_known.exists is False and not self.desired.managed

    @property
    def is_reported(self) -> bool:
        is_unheard_of = self.last_known.exists is None and not self.desired.managed
        return not (self.excluded or self.is_gone or self.is_unused or is_unheard_of)

    @property
    def inquiries(self) -> dict[Path, Window]:
        """Gives the settings of which CloudTrail's history may still tell something, each with the time to search."""
        inquiries = {
            path: finding.window(finding.seen_at) for path, finding in self.findings.items() if not finding.is_examined
        }
        for path, question in self.desired.questions.items():
            if not question.is_answered:
                inquiries |= dict.fromkeys(paths_in_question(self.desired, path), question.window)
        for path, change in self.desired.source_changes.items():
            if (self.last_known.exists or path == EXISTENCE) and not isinstance(change.value, Unknown):
                inquiries.setdefault(path, change.window)
        return self._until_later_writes | inquiries

    @property
    def _until_later_writes(self) -> dict[Path, Window]:
        """Gives the time from the making of each finding's value to the subject's last write, if that is later.

        Writes in between may have been missed. If they undid the value and made it again, it has a new maker.
        """
        windows = {}
        for path, finding in self.findings.items():
            made_at = finding.drift.changed_by.at if finding.drift.changed_by else finding.seen_at
            if self.writes and (last := self.writes[-1].at) > made_at:
                windows[path] = Window(max(made_at, last - _UNDOING_GOES_UNSEEN_FOR), last, last)
        return windows

    @property
    def outdated_reads(self) -> frozenset[Read]:
        """Gives the reads that are older than a write which can have changed what they give."""
        return reads_outdated_by(self.writes, self.last_known.at)

    def keeps_writes_since(self, now: datetime) -> datetime:
        """Gives the time since which it has every write that it was given."""
        return max(now - WRITES_KEPT_FOR, self.writes_forgotten_until or now - WRITES_KEPT_FOR)

    def unverified(self, config: Config, today: date) -> list[Finding]:
        """Gives each value that was made desired with no proof of a deploy, in the form of a finding."""
        return [
            self._as_unverified_finding(path, question, config)
            for path, question in self.desired.questions.items()
            if question.is_unverified and path not in self.findings
            if self.last_known.exists is not False or path == EXISTENCE
            if not is_ignored(path, config.ignores_for(self.function.name, today, self.used_by))
        ]

    def _as_unverified_finding(self, path: Path, question: Question, config: Config) -> Finding:
        """Gives a finding whose live value is the one now desired, and whose desired value is the one before it."""
        seen_at = question.window.seen_at
        earlier = question.replaced or Replaced(EDITED, "observed", seen_at)
        severity = config.severity_of(path) or (
            SEVERITY_IF_MISSING if path == EXISTENCE else SETTINGS[path[0]].severity
        )
        return Finding(
            self.function,
            Drift(path, earlier.value, self.desired.value_at(path), earlier.origin, severity, ""),
            seen_at,
            source=self.desired.address,
            reason=self.desired.provenances[path].reason,
            is_unverified=True,
            used_by=self.used_by,
        )

    def source_against(self, path: Path, now: datetime) -> str:
        """Gives the label of a source that declares another value than the last known one. Empty if none does."""
        sources = SourcesSay(self.desired, self.last_known.as_reading(self.function, now))
        if path == EXISTENCE:
            return self.desired.definition.label if self.desired.definition and not self.last_known.exists else ""
        is_added = (
            len(path) == 2
            and isinstance(SETTINGS[path[0]].shape, Records)
            and not any(value_at(sourced.declaration.settings, path) for sourced in self.desired.declarations.values())
        )
        declaring = sources.declaring(path)  # no deploy tool removes a record that it does not know of
        return declaring[-1].label if declaring and not is_added and sources.of(path) == "something else" else ""

    def compare_last_known(self, config: Config, now: datetime, only: Sequence[str] = ()) -> Comparison:
        """Compares the last known settings with desired state, with no call to Lambda."""
        settings = self.last_known.settings
        for path, unknown in self.last_known.unreadable.items():
            settings = with_value(settings, path, unknown)
        return self.compare(
            replace(self.last_known.as_reading(self.function, now), settings=settings), config, now, only
        )

    def compare(self, live: Reading, config: Config, now: datetime, only: Sequence[str] = ()) -> Comparison:
        """Compares a reading with stored desired state, and names the authors that the findings have."""
        if self.desired.managed:
            comparison = compare(self.desired, replace(live, used_by=self.used_by), config, now.date(), only)
        else:
            comparison = unmanaged(self.function, config, now.date())
        return comparison.with_authors({path: finding.drift.changed_by for path, finding in self.findings.items()})

    def never_tried(self, config: Config) -> list[Path]:
        """Gives the settings that were not yet watched at its last full read, as before an upgrade."""
        last_known = self.last_known
        if not (last_known.exists and last_known.full_read_at):
            return []
        unread = (name for name, value in last_known.settings.items() if is_unknown_for(value, Cause.NEVER_READ))
        return [(name,) for name in unread if name not in config.unwatched and (name,) not in last_known.unreadable]

    def writes_with_gained_trust(self, config: Config) -> tuple[Write, ...]:
        """Gives its writes. One that may have made a finding gains the trust that its role now has for that setting."""
        writes = self.writes
        for path, finding in self.findings.items():
            if path == EXISTENCE and not self.desired.managed:  # all that was done to it since its creation counts
                if any(write.creates and config.trusts(write.role, path) for write in writes):
                    writes = tuple(replace(write, trusted_for=None).with_trust(config) for write in writes)
            else:
                writes = tuple(_with_trust_for(finding, write, config) for write in writes)
        return writes

    def wanted_reads(self, config: Config, now: datetime, *, with_journal: bool = False) -> frozenset[Read]:
        """Gives what must be read again: failures, findings, and whatever a write or an update has outdated.

        With the journal, an open finding is left alone until something touches it.
        """
        drift: dict[Path, Drift] = {}
        if self.last_known.exists is not None and not self.is_gone:
            known = self.last_known.as_reading(self.function, now)
            drift = {found.path: found for found in self.compare(known, config, now).all_drift}
        may_rest = with_journal and self.writes_with_gained_trust(config) == self.writes
        at_rest = {
            path for path, finding in self.findings.items() if may_rest and finding.is_at_rest(drift.get(path), now)
        }
        failed = (path for path, why in self.last_known.unreadable.items() if why.failed)
        paths = {*({*self.findings, *drift} - at_rest), *self.desired.source_changes, *failed}
        return frozenset(map(read_of, paths)) | self.outdated_reads


@dataclass(frozen=True)
class Outcome:
    """A function's new state, with all that must be written in the same transaction."""

    record: Record
    alerts: tuple[Alert, ...] = ()
    history: tuple[Entry, ...] = ()
    notices: tuple[Notice, ...] = ()
    inquiries: dict[Path, Window] = field(default_factory=dict, compare=False)
    """The settings for which CloudTrail's history could name whoever ended a finding."""

    def then(self, later: "Outcome") -> "Outcome":
        """Gives both as one. The later one has started from this one's record."""
        alerts, history, notices = (
            self.alerts + later.alerts,
            self.history + later.history,
            self.notices + later.notices,
        )
        return Outcome(later.record, alerts, history, notices, self.inquiries | later.inquiries)


def _with_trust_for(finding: Finding, write: Write, config: Config) -> Write:
    path, since = finding.drift.path, finding.made_after
    is_suspect = write.author == finding.drift.changed_by or (
        since is not None and since <= write.modified_by and write.at <= finding.seen_at
    )
    if is_suspect and not write.is_trusted_for(path) and config.trusts(write.role, path):
        return replace(write, trusted_for=(*(write.trusted_for or ()), glob_for(path)))
    return write


def read_of(path: Path) -> Read:
    """Gives the read that can open or end a finding at this path."""
    return Read.FUNCTION if path == EXISTENCE else SETTINGS[path[0]].read


def after_reading(last_known: LastKnown, live: Reading, desired: Desired, reads: frozenset[Read]) -> LastKnown:
    """Takes in a reading, which attempted `reads`. What it could not read keeps its last value."""
    if not live.exists:
        # It answers every read, or an older listing could stand in for a failed GetFunction and bring it back.
        at = dict.fromkeys(ALL_READS | (reads & IAM_READS), live.started_at)
        return LastKnown(exists=False, at=at, full_read_at=live.started_at, handles=last_known.handles)
    attempted = {setting.name for setting in root_of(live.function.name).fields if setting.read in reads}
    unknown = {path: leaf for path, leaf in leaves(live.settings) if isinstance(leaf, Unknown) and path[0] in attempted}
    succeeded = {SETTINGS[name].read for name in attempted if not isinstance(live.settings.get(name), Unknown)}
    if succeeded & IAM_READS:  # these two stand for knowing that a subject exists
        succeeded |= {Read.LISTING, Read.FUNCTION}
    known = carried_over(last_known.settings, live.settings, lambda why: why.cause is not Cause.SECRET)
    is_full = reads >= ALL_READS and not live.was_cut_short
    return LastKnown(
        Fingerprinted(known or {}),
        exists=True if Read.LISTING in succeeded else last_known.exists,
        at=last_known.at | {read: live.as_of(read) for read in succeeded},
        full_read_at=live.started_at if is_full else last_known.full_read_at,
        revision=live.revision or last_known.revision,
        is_revised=not is_full and (last_known.is_revised or live.revision not in ("", last_known.revision)),
        unreadable={path: why for path, why in last_known.unreadable.items() if path[0] not in attempted} | unknown,
        handles=_handles(last_known, live, desired),
        volatile=live.volatile if Read.PROVISIONED in succeeded else last_known.volatile,
    )


def _handles(last_known: LastKnown, live: Reading, desired: Desired) -> Handles:
    """Gives the handles to store.

    A record that is gone keeps its handle while it is desired or in question, since the event of its removal names
    nothing else.
    """
    handles = dict(live.handles)
    for handle, paths in last_known.handles.items():
        for path in paths:
            now = value_at(live.settings, path)
            is_missed = now is None and (desired.value_at(path) or path in desired.questions)
            if path not in handles.get(handle, ()) and (isinstance(now, Unknown) or is_missed):
                handles[handle] = (*handles.get(handle, ()), path)
    return handles
