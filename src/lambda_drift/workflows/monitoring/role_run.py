"""The part of a run that reads an account's roles and policies: which region does it, when, and for how long.

Roles belong to no region, so one region's run reads them for all of the account. Any other does so only when it has
news of which function uses which role, or when somebody is waiting.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from lambda_drift.core.alerts.channels import routing_tags
from lambda_drift.core.cloudtrail.ledger import Ledger
from lambda_drift.core.identity import FunctionId, Target
from lambda_drift.core.live.reading import Reading
from lambda_drift.core.monitor.exclusion import exclude
from lambda_drift.core.monitor.record import WRITES_KEPT_FOR, Outcome, Record
from lambda_drift.core.runs.role_users import Users, digest_of, users_among, users_of_policies, with_stored_users
from lambda_drift.core.runs.states import TargetState
from lambda_drift.core.scope import Scope
from lambda_drift.core.settings.reads import ALL_READS, IAM_READS, Read
from lambda_drift.services.iam import FEW, RoleReader
from lambda_drift.services.table.items import Unstorable
from lambda_drift.workflows.monitor import Monitor
from lambda_drift.workflows.monitoring.evidence import Evidence
from lambda_drift.workflows.monitoring.observer import Observer
from lambda_drift.workflows.monitoring.readers import RoleRequests, new_reader
from lambda_drift.workflows.monitoring.rebuilding import announce_second_adoption, rebuilt_records, target_state
from lambda_drift.workflows.monitoring.run_journal import search_for_trusted_deploys_of_roles
from lambda_drift.workflows.monitoring.second_look import come_back_when_settled
from lambda_drift.workflows.session import side_by_side
from lambda_drift.workflows.sources.followed_stacks import Stacks, StacksOfAccount

_LONGEST_RUN = timedelta(minutes=5)
_LONGEST_WAIT = timedelta(minutes=1)
_WIND_DOWN = timedelta(seconds=30)


@dataclass(frozen=True)
class RolesRead:
    """Holds what a region's run keeps of its look at the roles."""

    role_users: str
    """See `TargetState.role_users`."""
    records: list[Record]
    """The records of the roles and policies in use, in whichever region."""
    unrecorded: dict[str, str]


def read_roles(
    monitor: Monitor, regional: TargetState, stacks: Stacks, functions: Iterable[Record], only: Scope | None
) -> RolesRead | None:
    """Brings the records of the account's roles up to date. None if that is not this run's to do, or it had no time."""
    target, now = regional.target.iam, monitor.clock.now()
    users = users_among(functions, monitor.config, routing_tags(monitor.config))
    if not (users or regional.uses_roles):  # this region has no roles, and had none
        return RolesRead(digest_of({}), [], {})
    if not (only or _is_due(monitor, regional, users)):
        return None
    with _our_turn(monitor, target, stacks.deadline) as is_ours:
        if not is_ours:
            return None
        try:
            state, now = target_state(monitor, target), monitor.clock.now()
        except Unstorable:  # `status` shows it, and the region's functions are checked all the same
            return None
        deadline = min(stacks.deadline, now + _LONGEST_RUN)
        of_account = StacksOfAccount(monitor, target, state.adopted_at is None, deadline, at_hand=stacks)
        ledger = Ledger.resumed(state.searched, state.lookup_failure)
        evidence = Evidence(monitor, of_account, ledger, frozenset(state.deployers), regional.new_parts(monitor.config))
        search_for_trusted_deploys_of_roles(evidence, state)
        run = _RoleRun(Observer(monitor, evidence, monitor.store.fleet(target)), regional.target, only)
        records = run.observe(users, state.in_use)
        monitor.store.save_target_state(run.state_after(state, records, now))
        come_back_when_settled(monitor, target, records, now + monitor.config.schedule)
        return RolesRead(digest_of(users), records, run.observer.failures)


def _is_due(monitor: Monitor, regional: TargetState, users: Users) -> bool:
    """Tells whether this region's run should read the roles.

    Of an account's regions that use roles, the first has the duty. Another steps in if that one fails to.
    """
    config, target = monitor.config, regional.target
    state, audit = monitor.store.target_state_unless_damaged(target.iam), monitor.store.audit_request(target)
    if digest_of(users) != regional.role_users or regional.new_parts(config) or not (state and state.started_at):
        return True
    if not users.keys().isdisjoint(state.lost):
        return True
    if (audit and audit.since > state.started_at) or monitor.clock.now() - state.started_at > config.schedule * 1.5:
        return True
    for earlier in monitor.targets():
        if earlier == target:
            break
        if earlier.iam == target.iam and _has_the_duty(monitor.store.target_state_unless_damaged(earlier)):
            return False
    return True


def _has_the_duty(state: TargetState | None) -> bool:
    return state is not None and not state.error and state.uses_roles


@contextmanager
def _our_turn(monitor: Monitor, target: Target, deadline: datetime) -> Iterator[bool]:
    """Waits a while for another region's run to finish with the roles."""
    clock = monitor.clock
    give_up_at = min(deadline, clock.now() + _LONGEST_WAIT)
    while clock.now() < give_up_at:
        with monitor.store.table.lease(f"sweep#{target}", _LONGEST_RUN + _WIND_DOWN) as is_ours:
            if is_ours:
                yield True
                return
        clock.sleep(1)
    yield False


@dataclass
class _RoleRun:
    observer: Observer
    region: Target
    only: Scope | None

    def __post_init__(self) -> None:
        self._monitor, self._stacks = self.observer.monitor, self.observer.stacks
        api = self._monitor.session.iam(self._stacks.target, "sweep")
        self._reader = RoleReader(api, self._monitor.clock, self._stacks.deadline)

    def observe(self, users_here: Users, were_in_use: Collection[str]) -> list[Record]:
        """Stores who uses what, and then whatever has changed. Gives the records that are in use."""
        observer, config = self.observer, self._monitor.config
        regions = set(self._monitor.targets())
        users = with_stored_users(
            users_here, observer.fleet.values(), lambda user: user.target in regions and not self._speaks_for(user)
        )
        listed = self._listed([name for name in users if config.watches(name, None)])
        self._rebuild(listed)
        roles = map(self._record, listed)
        users |= users_of_policies(roles, users, {name: live.settings for name, live in listed.items()})
        listed |= self._listed([name for name in users.keys() - listed.keys() if config.watches(name, None)])
        self._rebuild(listed)
        new = {name for name in listed if not self._record(name).version}
        announce_second_adoption(self._monitor, self._stacks.target, new.intersection(were_in_use))
        side_by_side(lambda name: self._store_users(name, users if name in listed else {}), {*observer.fleet, *listed})
        names = [name for name in listed if not observer.record(name).damage]
        self._observe({name: reads for name in names if (reads := self._reads(observer.record(name), listed[name]))})
        with_news, now = observer.review(names), self._monitor.clock.now()
        self._observe({name: IAM_READS for name in with_news if observer.record(name).wanted_reads(config, now)})
        return [observer.record(name) for name in listed]

    def state_after(self, state: TargetState, records: Collection[Record], started_at: datetime) -> TargetState:
        is_kept = self.observer.store_new_writes([record.function.name for record in records])
        now = self._monitor.clock.now()
        state = state.with_ledger(self.observer.evidence.ledger, now, is_in_records=is_kept)
        deployers = tuple(sorted({deployer for record in records for deployer in record.desired.deployers}))
        in_use, fleet = {record.function.name for record in records}, self.observer.fleet
        lost = {name for name in in_use.union(state.in_use) if name not in fleet or fleet[name].damage}
        state = replace(state, deployers=deployers, in_use=tuple(sorted(in_use | lost)), lost=tuple(sorted(lost)))
        return replace(state, adopted_at=state.adopted_at or started_at, started_at=started_at, completed_at=now)

    def _rebuild(self, names: Iterable[str]) -> None:
        """Rebuilds the records whose items were deleted.

        This comes before anything is stored, which would have such a role adopted with its drift.
        """
        fleet = self.observer.fleet
        fleet |= rebuilt_records(self._monitor, self._stacks, [name for name in names if name not in fleet])

    def _speaks_for(self, function: FunctionId) -> bool:
        return function.target == self.region and (self.only is None or self.only.has(function))

    def _record(self, name: str) -> Record:
        return self.observer.fleet.setdefault(name, Record(self._stacks.target.function(name)))

    def _listed(self, names: Collection[str]) -> dict[str, Reading]:
        readings = self._reader.read_listed([self._stacks.target.function(name) for name in names])
        return {live.function.name: live for live in readings}

    def _store_users(self, name: str, users: Users) -> None:
        """Stores which functions use the role or policy.

        A record that nothing uses loses its findings, and after a day is forgotten unless a source declares it.
        """
        record, monitor, new = self._record(name), self._monitor, tuple(sorted(users.get(name, ())))

        def decide(latest: Record) -> Outcome:
            latest = replace(latest, users=new)
            return Outcome(latest) if new else exclude(latest, self.observer.evidence.situation())

        if record.damage:
            self.observer.fleet[name] = replace(record, users=new)  # so that their regions' runs report it
        elif record.users != new:
            self.observer.fleet[name] = monitor.commit(record, decide).record
        elif not (new or record.desired.declarations):
            read_at = record.last_known.at.get(Read.FUNCTION)
            if read_at is None or monitor.clock.now() - read_at > WRITES_KEPT_FOR:
                monitor.store.forget(record)

    def _reads(self, record: Record, listed: Reading) -> frozenset[Read]:
        """Gives the reads that the subject needs.

        There are none where the listing shows nothing new, except now and then, since a full read's time is stored.
        """
        config, now, known = self._monitor.config, self._monitor.clock.now(), record.last_known
        if not (listed.exists or record.desired.managed or known.unreadable):
            return frozenset()  # there is no such role, nothing says that there should be, and no failure is on record
        if known.full_read_at is None or now - known.full_read_at > config.longest_unread(with_journal=True):
            return ALL_READS | IAM_READS
        has_changed = listed.exists != known.exists or (listed.exists and listed.settings != known.settings)
        return IAM_READS if has_changed or record.excluded or record.wanted_reads(config, now) else frozenset()

    def _observe(self, reads: dict[str, frozenset[Read]]) -> None:
        """Reads and stores these subjects.

        IAM's listing can lag, so they are read one by one if they are few enough.
        """
        target, deadline = self._stacks.target, self._stacks.deadline
        if len(reads) > FEW:
            self.observer.observe(RoleRequests(self._reader, target), reads)
        elif reads:
            self.observer.observe(new_reader(self._monitor, target, "sweep", len(reads), deadline), reads)
