"""Takes readings of one target into the table, after gathering evidence wherever that could change the outcome."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from lambda_drift.core.cloudtrail.attribution import Window
from lambda_drift.core.errors import described
from lambda_drift.core.monitor.exclusion import was_watched
from lambda_drift.core.monitor.reconcile import Observation, reconcile
from lambda_drift.core.monitor.record import LastKnown, Outcome, Record
from lambda_drift.core.settings.paths import path_text
from lambda_drift.core.settings.reads import ALL_READS, Read
from lambda_drift.core.settings.values import Path
from lambda_drift.services.lambda_.reader import Request
from lambda_drift.services.pacing import Purpose
from lambda_drift.workflows.monitor import Monitor
from lambda_drift.workflows.monitoring.evidence import Evidence
from lambda_drift.workflows.monitoring.readers import AnyReader, new_reader
from lambda_drift.workflows.monitoring.rebuilding import rebuilt_records
from lambda_drift.workflows.sources.followed_stacks import Stacks

_log = logging.getLogger("lambda-drift")

_GATHER_FOR = timedelta(seconds=5)
_MOST_READINGS = 3
_ALWAYS_READ = frozenset({Read.LISTING, Read.FUNCTION})


@dataclass(frozen=True)
class _HeldBack:
    """A reading that waits for evidence, so that one lookup can serve many."""

    observation: Observation
    inquiries: dict[Path, Window]


@dataclass
class Observer:
    monitor: Monitor
    evidence: Evidence
    fleet: dict[str, Record] = field(default_factory=dict)
    """Each record as we last read or wrote it. One that is not here is fetched."""
    is_from_events: bool = False
    """It serves events or a second look.

    So it reads on the events' share of the quotas, and always saves a reading's time.
    """
    reads_history_and_sources: bool = True
    """It may search CloudTrail's history, and has just looked at the `sources` in S3.

    The handler of events does neither: it is minutes ahead of the history, and may read nothing in S3.
    """
    taken: dict[str, frozenset[Read]] = field(default_factory=dict)
    """By function, the reads whose result is stored."""
    failures: dict[str, str] = field(default_factory=dict)
    """The functions that could not be recorded."""
    _known: dict[str, LastKnown] = field(default_factory=dict, init=False)
    """What was stored of each before its reading began."""
    _to_read_again: list[str] = field(default_factory=list, init=False)

    @property
    def stacks(self) -> Stacks:
        return self.evidence.stacks

    def record(self, name: str) -> Record:
        if name not in self.fleet:
            self.fleet[name] = self.monitor.store.record(self.stacks.target.function(name))
        return self.fleet[name]

    def observe(self, reader: AnyReader, reads: Mapping[str, frozenset[Read]], until: datetime | None = None) -> None:
        """Reads the functions in the order given, and stores what follows for each. `until` is an earlier deadline."""
        monitor = self.monitor
        self.fleet |= rebuilt_records(monitor, self.stacks, [name for name in reads if not self.record(name).version])
        for attempt in range(1, _MOST_READINGS + 1):
            self._to_read_again = []
            self._read(reader, reads, until or self.stacks.deadline, is_last_attempt=attempt == _MOST_READINGS)
            if not (reads := {name: reads[name] for name in self._to_read_again}):
                return
            purpose: Purpose = "event" if self.is_from_events else "sweep"
            reader = new_reader(monitor, self.stacks.target, purpose, len(reads), self.stacks.deadline)

    def review(self, names: Iterable[str]) -> list[str]:
        """Asks the history about the functions' open questions, and stores its news with no reading of them.

        Gives the functions that had news.
        """
        records = [record for name in names if not (record := self.record(name)).damage]
        self.evidence.inquire({record.function.name: record.inquiries for record in records})
        updated = []
        for record in records:
            if record.desired.questions or self.has_new_writes(record):
                if self.monitor.clock.now() < self.stacks.deadline:
                    self._store(Observation.of_nothing(record, self.monitor.clock.now()))
                updated += [record.function.name] if self.fleet[record.function.name] != record else []
        return updated

    def has_new_writes(self, record: Record) -> bool:
        """Tells whether the ledger has a write that the record should keep, and lacks."""
        writes = self.evidence.ledger.writes_to(record.function.name, record.last_known.handles)
        oldest = record.keeps_writes_since(self.monitor.clock.now())
        known = {write.id for write in record.writes}
        keeps_writes = not record.excluded or was_watched(record)
        return keeps_writes and any(write.id not in known and write.at > oldest for write in writes)

    def store_new_writes(self, names: Sequence[str]) -> bool:
        """Gives each record the writes that lookups have found. Tells whether all of them are stored."""
        self.review(name for name in names if self.has_new_writes(self.record(name)))
        return not any(self.has_new_writes(record) for record in map(self.record, names) if not record.damage)

    def _read(
        self, reader: AnyReader, reads: Mapping[str, frozenset[Read]], until: datetime, *, is_last_attempt: bool
    ) -> None:
        clock = self.monitor.clock
        requests = {name: self._request(name, wanted) for name, wanted in reads.items()}
        held_back: list[_HeldBack] = []
        gathering_since = clock.now()
        for live in reader.read_all(requests.values(), until):
            # What the deadline stopped has not failed. It keeps its last value, and is due again in the next run.
            observation = Observation(live, requests[live.function.name].reads - (live.unfinished_reads & ALL_READS))
            if waiting := self._store(observation, may_hold_back=True):
                # Not from the reading's own time: those that waited behind a lookup would each get one to themselves.
                gathering_since = gathering_since if held_back else clock.now()
                held_back.append(waiting)
            if held_back and clock.now() - gathering_since >= _GATHER_FOR:
                self._store_with_evidence(held_back, is_last_attempt)
                held_back = []
        if held_back:
            self._store_with_evidence(held_back, is_last_attempt)

    def _request(self, name: str, reads: frozenset[Read]) -> Request:
        record = self.record(name)
        self._known[name] = record.last_known
        written = {
            write.qualifier for write in (*record.writes, *self.evidence.ledger.writes_to(name)) if write.reads & reads
        }
        reads |= {Read.ALIASES} if Read.POLICY in reads else set()
        return Request(
            name, reads | _ALWAYS_READ, frozenset(written), known=(record.desired.settings, record.last_known.settings)
        )

    def _store_with_evidence(self, held_back: Sequence[_HeldBack], is_last_attempt: bool) -> None:
        names = [waiting.observation.live.function.name for waiting in held_back]
        # The stacks as they are after the readings: an operation may have begun or ended since the run did.
        if self.stacks.refresh(max(waiting.observation.live.finished_at for waiting in held_back)):
            for name in names:
                del self.fleet[name]
            if not is_last_attempt:  # a reading from the midst of an operation must not be held against its result
                self._to_read_again += names
                return
        if self.reads_history_and_sources:
            self.evidence.inquire({name: waiting.inquiries for name, waiting in zip(names, held_back, strict=True)})
        for waiting in held_back:
            self._store(waiting.observation)

    def _store(self, observation: Observation, *, may_hold_back: bool = False) -> _HeldBack | None:
        """Stores what follows from the reading, unless it needs evidence first. A failure stops no other function."""
        name = observation.live.function.name
        try:
            before = self.record(name)
            attempt = _StoreAttempt(
                self, observation, self._known.get(name) if observation.reads else None, may_hold_back
            )
            self.fleet[name] = self.monitor.commit(before, attempt.decide).record
        except Exception as error:
            self.failures[name] = described(error)
            return None
        _log_rulings(before, self.fleet[name])
        if attempt.is_overtaken:
            self._to_read_again.append(name)
        elif observation.reads and not attempt.held_back:
            self.taken[name] = self.taken.get(name, frozenset()) | observation.reads
        return attempt.held_back


@dataclass
class _StoreAttempt:
    """One try at storing a reading. If another writer gets there first, it decides again on the newer record."""

    observer: Observer
    observation: Observation
    known_before: LastKnown | None
    may_hold_back: bool
    held_back: _HeldBack | None = None
    is_overtaken: bool = False

    def decide(self, record: Record) -> Outcome:
        situation = replace(
            self.observer.evidence.situation(), has_read_sources=self.observer.reads_history_and_sources
        )
        outcome = reconcile(record, self.observation, situation)
        self.is_overtaken = self._contradicts_rival(record.last_known, outcome.record.last_known)
        self.held_back = None
        if self.may_hold_back and not self.is_overtaken and self._needs_evidence(outcome):
            self.held_back = _HeldBack(self.observation, outcome.record.inquiries | outcome.inquiries)
        if self.is_overtaken or self.held_back or self._is_nothing_new(record, outcome):
            return Outcome(record)
        return outcome

    def _needs_evidence(self, outcome: Outcome) -> bool:
        """Tells whether the stacks or the history could change this outcome."""
        alerting = [alert.finding for alert in outcome.alerts if alert.transition in ("opened", "changed")]
        if not self.observer.reads_history_and_sources:
            if alerting and any(write.may_be_custom_resource for write in outcome.record.writes):
                return True
            makers = (finding.drift.changed_by if finding.is_examined else None for finding in alerting)
            return any(maker is None or maker.via in ("cloudformation", "codedeploy") for maker in makers)
        is_settling = any(finding.is_settling for finding in outcome.record.findings.values())
        return bool(alerting or is_settling or outcome.record.inquiries or outcome.inquiries)

    def _contradicts_rival(self, stored: LastKnown, ours: LastKnown) -> bool:
        """Tells whether another reading was stored during ours, and saw something else.

        Though ours started later, its call may have been answered first, so only a new reading can tell.
        """
        is_rivalled = self.known_before is not None and stored.at != self.known_before.at
        return is_rivalled and (ours.exists, ours.settings) != (stored.exists, stored.settings)

    def _is_nothing_new(self, record: Record, outcome: Outcome) -> bool:
        """Tells whether only the reading's time is new. Saving that alone would be most of the bill."""
        if (
            self.observer.is_from_events
            or self.observation.reads >= ALL_READS
            or record.excluded
            or record.outdated_reads
        ):
            return False
        return outcome == Outcome(
            replace(record, last_known=replace(record.last_known, at=outcome.record.last_known.at))
        )


def _log_rulings(before: Record, after: Record) -> None:
    """Logs each answer of the deploy rule that is new. Reasons quote no values."""

    def rulings(record: Record) -> set[tuple[Path, str, str]]:
        findings = {(path, finding.state, finding.reason) for path, finding in record.findings.items()}
        provenances = record.desired.provenances.items()
        return findings | {(path, "desired", known.reason) for path, known in provenances if known.origin == "deployed"}

    for path, state, reason in sorted(rulings(after) - rulings(before)) if after is not before else ():
        details = {"function": after.function.arn, "setting": path_text(path), "state": state, "reason": reason}
        _log.info("A value was judged", extra=details)
