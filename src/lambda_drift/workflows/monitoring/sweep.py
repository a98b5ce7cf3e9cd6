"""Makes one scheduled run over one target, and sets how long a run may take.

It stops at its deadline, and the next takes up from the table.
"""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from lambda_drift.core.cloudtrail.ledger import Ledger
from lambda_drift.core.identity import Target
from lambda_drift.core.live.reading import Reading
from lambda_drift.core.monitor.exclusion import exclude
from lambda_drift.core.monitor.record import WRITES_KEPT_FOR, Record
from lambda_drift.core.runs import planning
from lambda_drift.core.runs.states import TargetState
from lambda_drift.core.scope import Scope
from lambda_drift.core.settings.reads import QUICK_READS, Read
from lambda_drift.services.lambda_.api import ReadFailed
from lambda_drift.services.lambda_.reader import Reader
from lambda_drift.workflows.monitor import Monitor
from lambda_drift.workflows.monitoring.evidence import Evidence
from lambda_drift.workflows.monitoring.observer import Observer
from lambda_drift.workflows.monitoring.rebuilding import is_named_by_a_source, target_state
from lambda_drift.workflows.monitoring.role_run import read_roles
from lambda_drift.workflows.monitoring.run_journal import RunJournal
from lambda_drift.workflows.monitoring.run_record import RunRecord
from lambda_drift.workflows.sources.followed_stacks import Stacks

LONGEST_RUN = timedelta(minutes=13)
WIND_DOWN = timedelta(seconds=90)
"""The time after the deadline for the reads that are under way, with their retries, and for recording the run."""
_MOST_KEPT_FOR_NEWS = timedelta(minutes=2)
_LEAST_KEPT_FOR_NEWS = timedelta(seconds=15)  # even in the manual invoke: for the reads under way, and a dozen more


def lease_name(target: Target) -> str:
    return f"sweep#{target}"


def sweep(monitor: Monitor, target: Target, deadline: datetime, only: Scope | None = None) -> TargetState | None:
    """Makes a run. Gives None if another has the target.

    With `only`, just those functions are read and no run is recorded.
    """
    now = monitor.clock.now()
    deadline = min(deadline, now + _run_time(monitor))
    with monitor.store.table.lease(lease_name(target), deadline - now + WIND_DOWN) as is_ours:
        if not is_ours:
            return None
        state = target_state(monitor, target)
        run_record = RunRecord(monitor, state, now, deadline + WIND_DOWN)
        stacks = Stacks(monitor, target, state.adopted_at is None, deadline)
        ledger = Ledger.resumed(state.searched, state.lookup_failure)
        evidence = Evidence.of_target(state, stacks, ledger)
        journal = RunJournal(evidence, state, now, monitor.session.api(target, "sweep").unwatched)
        with ThreadPoolExecutor(1) as searching:
            if only is None:
                journal.start(searching)
            return _Sweep(monitor, run_record, evidence, journal, only).run()


def _run_time(monitor: Monitor) -> timedelta:
    return min(LONGEST_RUN, monitor.config.schedule * 0.9)


def _revised_and_others(fleet: dict[str, Record], listed: dict[str, Reading]) -> list[dict[str, Record]]:
    """Parts the records, so that one with a new revision need not wait until a large fleet has been compared."""
    revised = {
        name: record
        for name, record in fleet.items()
        if record.version and name in listed and listed[name].revision != record.last_known.revision
    }
    return [revised, {name: record for name, record in fleet.items() if name not in revised}]


@dataclass
class _Sweep:
    monitor: Monitor
    run_record: RunRecord
    evidence: Evidence
    journal: RunJournal
    only: Scope | None
    _wanted: dict[tuple[str, bool], tuple[Record, frozenset[Read]]] = field(default_factory=dict, init=False)

    @property
    def stacks(self) -> Stacks:
        return self.evidence.stacks

    def run(self) -> TargetState:
        """Lists the functions, makes the quick reads, looks at the roles, makes the full reads, and records the run."""
        monitor, target = self.monitor, self.stacks.target
        reader = Reader(monitor.session.api(target, "sweep"), monitor.keyring, monitor.clock)
        reader.deadline = self.stacks.deadline
        with ThreadPoolExecutor(1) as beside:
            loading = beside.submit(self._load_fleet)
            try:
                listed = {name: reading for name, reading in reader.listing().items() if self._is_in_scope(name)}
            except ReadFailed as failure:
                return self.run_record.failed(failure.unknown.reason)
            observer = Observer(monitor, self.evidence, loading.result())
        for name in listed.keys() - observer.fleet.keys():
            observer.fleet[name] = Record(target.function(name))
        before = dict(observer.fleet)
        self.journal.take_in_usual_events()
        for records in _revised_and_others(observer.fleet, listed):
            observer.observe(reader, self._quick_reads(records, reader))
        self._end_adoption(observer, listed)
        observer.observe(reader, self._quick_reads_of(observer, observer.review(self._names(observer))))
        roles = read_roles(monitor, self.run_record.state, self.stacks, observer.fleet.values(), self.only)
        if self.only:
            observer.observe(reader, self._further_reads(observer))
            return replace(self.run_record.state, error="")
        self._read_the_rest(observer, reader)
        is_stored = observer.store_new_writes(self._with_unlisted(observer))
        journal = self.journal.after_run(before, observer.fleet, is_stored=is_stored)
        self.run_record.keep_ledger(self.evidence.ledger, journal, is_in_records=is_stored)
        fleet = self._watched(observer)
        return self.run_record.completed(fleet, observer.failures, self.stacks.problems, self._rotation(fleet), roles)

    def _read_the_rest(self, observer: Observer, reader: Reader) -> None:
        """Makes the full reads while the history is being searched, then whatever that names, and then the rest."""
        deadline, planned = self.stacks.deadline, self._further_reads(observer)
        reader.limit_version_pages(self._rotation(self._watched(observer)).capacity)
        time_for_news = min((deadline - self.monitor.clock.now()) / 5, _MOST_KEPT_FOR_NEWS)
        if self.journal.is_relied_on:
            time_for_news = max(time_for_news, _LEAST_KEPT_FOR_NEWS)
        observer.observe(reader, planned, until=deadline - time_for_news)
        done = {name for name, reads in planned.items() if reads <= observer.taken.get(name, frozenset())}
        with_news = self._catch_up(observer)
        observer.observe(reader, self._quick_reads_of(observer, sorted(with_news)))
        remaining = sorted(self._further_reads(observer).items(), key=lambda planned: planned[0] not in with_news)
        observer.observe(reader, {name: reads for name, reads in remaining if name in with_news or name not in done})

    def _catch_up(self, observer: Observer) -> set[str]:
        """Takes in what the search has found. Gives the functions that may need a read because of it."""
        was_relied_on, names = self.journal.is_relied_on, self._names(observer)
        self.journal.catch_up(self._watched(observer))
        written_to = observer.review(name for name in names if observer.has_new_writes(observer.fleet[name]))
        if was_relied_on and not self.journal.is_relied_on:  # the findings that it spared are read after all
            return {*written_to, *(name for name in names if name not in observer.taken)}
        return set(written_to)

    def _quick_reads_of(self, observer: Observer, names: Iterable[str]) -> dict[str, frozenset[Read]]:
        """Gives the quick reads that the records of these functions call for."""
        wanted = {name: self._wanted_reads(observer.fleet[name]) & QUICK_READS for name in names}
        return {name: reads for name, reads in wanted.items() if reads}

    def _wanted_reads(self, record: Record) -> frozenset[Read]:
        """Gives the reads that the record calls for.

        The answer takes a comparison, so it is kept for as long as the record stays the same.
        """
        key = record.function.name, self.journal.is_relied_on
        if key not in self._wanted or self._wanted[key][0] is not record:
            reads = record.wanted_reads(self.monitor.config, self.monitor.clock.now(), with_journal=key[1])
            self._wanted[key] = record, reads - self.journal.unwatched
        return self._wanted[key][1]

    def _with_unlisted(self, observer: Observer) -> list[str]:
        """Names the functions that may have writes in the ledger. Some were made after the listing."""
        now, config = self.monitor.clock.now(), self.monitor.config
        recent = (write for write in self.evidence.ledger.writes if now - write.at < config.schedule)
        created = {write.function.name for write in recent if write.creates and write.function.kind == "function"}
        return [name for name in (*observer.fleet, *(created - observer.fleet.keys())) if config.watches(name, None)]

    def _load_fleet(self) -> dict[str, Record]:
        self.stacks.refresh(self.run_record.started_at)
        return {
            name: record
            for name, record in self.monitor.store.fleet(self.stacks.target).items()
            if self._is_in_scope(name)
        }

    def _is_in_scope(self, name: str) -> bool:
        return self.only is None or self.only.has(self.stacks.target.function(name))

    def _quick_reads(self, records: dict[str, Record], reader: Reader) -> dict[str, frozenset[Read]]:
        """Gives the quick reads that the listing calls for, the most urgent first.

        A listing only raises suspicion: GetFunction has the last word.
        """
        config, listed = self.monitor.config, reader.listing()
        changed: dict[str, frozenset[Read]] = {}
        others: dict[str, frozenset[Read]] = {}
        for name, record in records.items():
            if record.damage:
                continue
            if name not in listed and (record.is_gone or record.excluded):
                self._forget_in_time(record)
            elif not config.watches(name, None):
                self._leave_out(record)
            elif name not in listed:
                is_known_to_be_missing = record.last_known.exists is False and not self._wanted_reads(record)
                if not (is_known_to_be_missing and self.journal.is_relied_on):
                    changed[name] = frozenset({Read.FUNCTION})
            elif record.excluded:
                if self._may_be_in_view(record, listed[name]):
                    changed[name] = QUICK_READS
            elif not config.watches(name, record.last_known.tags) or planning.has_changed(
                record, reader.from_listings(name)
            ):
                (changed if record.version else others)[name] = QUICK_READS
            elif reads := self._wanted_reads(record) & QUICK_READS:
                others[name] = reads
        return changed | others

    def _may_be_in_view(self, record: Record, listed: Reading) -> bool:
        """Tells whether an excluded function's tags are worth reading. Its revision is only a hint."""
        config, now = self.monitor.config, self.monitor.clock.now()
        is_due = now - record.last_known.at.get(Read.FUNCTION, now) > config.longest_unread()
        is_revised = listed.revision != record.last_known.revision
        return is_due or is_revised or config.watches(record.function.name, record.last_known.tags)

    def _leave_out(self, record: Record) -> None:
        """Excludes a function by its name.

        It has an item all the same, so that it is adopted, and not taken for new, if the rules change.
        """
        self.monitor.commit(record, lambda latest: exclude(latest, self.evidence.situation()))

    def _forget_in_time(self, record: Record) -> None:
        """Deletes the record of a function that is gone, once no source declares it and no late event can come."""
        last_read = record.last_known.at.get(Read.FUNCTION)
        is_old = last_read is None or self.run_record.started_at - last_read > WRITES_KEPT_FOR
        # While a source names it, a missing item would be taken for one that somebody deleted.
        if is_old and not record.desired.declarations and not is_named_by_a_source(self.monitor, record.function):
            self.monitor.store.forget(record)

    def _end_adoption(self, observer: Observer, listed: dict[str, Reading]) -> None:
        """Ends the target's adoption once every listed function has desired state, or is excluded."""
        watched = (observer.record(name) for name in listed if self.monitor.config.watches(name, None))
        if (
            self.stacks.adopting
            and not self.only
            and all(record.desired.managed or record.excluded for record in watched)
        ):
            self.stacks.adopting = False
            self.run_record.end_adoption()

    def _further_reads(self, observer: Observer) -> dict[str, frozenset[Read]]:
        """Gives what is left to read after the quick reads, by function and in order."""
        fleet = [
            record for record in self._watched(observer) if record.last_known.exists is not False and not record.damage
        ]
        left_out = QUICK_READS | planning.denied_everywhere(fleet)
        wanted = {record.function.name: reads for record in fleet if (reads := self._wanted_reads(record) - left_out)}
        audit = self.monitor.store.audit_request(self.stacks.target)
        planned = planning.further_reads(fleet, wanted, audit, self._rotation(fleet), self.run_record.started_at)
        if self.only is None:
            return planned
        return {
            name: reads
            for name, reads in planned.items()
            if audit and planning.awaits_audit(observer.fleet[name], audit)
        }

    def _names(self, observer: Observer) -> list[str]:
        return [record.function.name for record in self._watched(observer)]

    def _watched(self, observer: Observer) -> list[Record]:
        """Gives the records that count, also of listed functions that have yet to be read."""
        records = (record for name, record in observer.fleet.items() if self.monitor.config.watches(name, None))
        return [
            record
            for record in records
            if record.is_reported or (record.last_known.exists is None and not (record.excluded or record.writes))
        ]

    def _rotation(self, fleet: Iterable[Record]) -> planning.Rotation:
        functions = sum(record.last_known.exists is not False for record in fleet)
        calls = _run_time(self.monitor).total_seconds() * self.monitor.session.rates("sweep").shared
        capacity, journal = planning.capacity(calls, functions), self.journal
        return planning.Rotation(functions, capacity, self.monitor.config, journal.is_relied_on, journal.vouched_since)
