"""Reads what CloudTrail's events can have changed, and looks again a little later at a function in mid-update."""

from collections import ChainMap, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta

from lambda_drift.core.cloudtrail.ledger import Ledger
from lambda_drift.core.cloudtrail.write import Write
from lambda_drift.core.errors import DriftError, described
from lambda_drift.core.identity import FunctionId, Target
from lambda_drift.core.live.responses import is_still_changing
from lambda_drift.core.monitor.record import Record
from lambda_drift.core.runs.role_users import users_among
from lambda_drift.core.runs.states import TargetState
from lambda_drift.core.settings.reads import ALL_READS, IAM_READS, QUICK_READS, Read
from lambda_drift.services.sqs import SweepMessage, send
from lambda_drift.workflows.monitor import Monitor
from lambda_drift.workflows.monitoring.evidence import Evidence
from lambda_drift.workflows.monitoring.observer import Observer
from lambda_drift.workflows.monitoring.owners import Owners
from lambda_drift.workflows.monitoring.readers import new_reader
from lambda_drift.workflows.monitoring.rebuilding import target_state
from lambda_drift.workflows.monitoring.second_look import come_back_when_settled
from lambda_drift.workflows.session import side_by_side
from lambda_drift.workflows.sources.followed_objects import follow_changed_objects
from lambda_drift.workflows.sources.followed_stacks import Stacks, StacksOfAccount

_OWN_QUOTA = frozenset({Read.LISTING, Read.FUNCTION})
_TURN = timedelta(seconds=30)
_ANOTHER_LOOK_AFTER = timedelta(seconds=60)


def on_writes(monitor: Monitor, writes: Sequence[Write], deadline: datetime) -> dict[FunctionId, str]:
    """Checks the functions that these writes affect. Returns those whose events must be delivered again, and why."""
    targets = {place for target in monitor.targets() for place in (target, target.iam)}
    by_target: dict[Target, dict[str, list[Write]]] = defaultdict(lambda: defaultdict(list))
    writes = [write for write in writes if write.function.target in targets]
    for target in {write.function.target for write in writes if write.effect.edits}:
        Owners.of(monitor, target).refresh(monitor, target)
    for write in writes:
        owners = Owners.of(monitor, write.function.target)
        for name in sorted(owners.affected_by(write)) if write.effect.edits else [write.function.name]:
            if monitor.config.watches(name, None):
                by_target[write.function.target][name].append(write)

    def check_target(target: Target, written: Mapping[str, list[Write]]) -> dict[FunctionId, str]:
        """Checks one target's functions.

        A failure costs only its own target, and an event that trips us up only its own function.
        """
        try:
            unchecked = _check(monitor, target, written, deadline)
        except Exception as error:
            if len(written) > 1 and not isinstance(error, DriftError):
                return dict(ChainMap(*(check_target(target, {name: own}) for name, own in written.items())))
            unchecked = dict.fromkeys(written, described(error))
        # A write to another service names no function, and is delivered again if any that it affects is unchecked.
        by_written_subject = {write.function: why for name, why in unchecked.items() for write in written.get(name, ())}
        return by_written_subject | {target.function(name): why for name, why in unchecked.items()}

    unchecked: dict[FunctionId, str] = {}
    for is_iam in (False, True):  # the functions first, since they say whether a role that was deleted is missed
        batch = [(target, written) for target, written in by_target.items() if target.is_iam == is_iam]
        unchecked |= ChainMap(*side_by_side(lambda pair: check_target(*pair), batch))
    return unchecked


def _check(monitor: Monitor, target: Target, written: Mapping[str, list[Write]], deadline: datetime) -> dict[str, str]:
    """Reads what the writes can have changed. Gives the functions that were not stored, and why."""
    started_at = monitor.clock.now()
    state = target_state(monitor, target)
    heard = (replace(write, heard=True) for writes in written.values() for write in writes)
    ledger = Ledger(searched=state.searched, failure=state.lookup_failure).with_writes(heard)
    observer = _observer(monitor, state, ledger, deadline, reads_history_and_sources=False)
    if target.is_iam:
        written = {
            name: writes for name, writes in written.items() if _is_in_use(observer.record(name), writes, monitor)
        }
    reads = {name: frozenset().union(*(write.reads for write in writes)) for name, writes in written.items()}
    # A new function's attachments come with events of their own, and the next run reads it in full.
    reads = {name: QUICK_READS if wanted >= ALL_READS else wanted for name, wanted in reads.items()}
    _observe(observer, dict.fromkeys(_former_owners(observer, written), frozenset({Read.EVENT_SOURCES})) | reads)
    records = [observer.record(name) for name in written]
    Owners.of(monitor, target).learn(records)
    if changing := tuple(
        record.function.name for record in records if any(map(is_still_changing, record.last_known.unreadable.values()))
    ):
        send(monitor.session.aws, monitor.deployment, [SweepMessage(target, recheck=changing)], _ANOTHER_LOOK_AFTER)
    just_seen = [
        record
        for record in records
        if any((found.gone_at or found.seen_at) >= started_at for found in record.findings.values())
    ]
    come_back_when_settled(monitor, target, just_seen, _next_run_at(monitor, state))
    return {name: "it was not read in time" for name in written if name not in observer.taken} | observer.failures


def _is_in_use(record: Record, writes: Sequence[Write], monitor: Monitor) -> bool:
    """Tells whether a watched function uses the role or policy. A deleted role has often just lost its functions."""
    if record.function.kind == "role" and any(write.deletes for write in writes):
        functions = map(monitor.store.record, record.used_by)
        return any(record.function.name in users_among([function], monitor.config) for function in functions)
    return bool(record.users)


def _former_owners(observer: Observer, written: Mapping[str, list[Write]]) -> list[str]:
    """Names the functions from which the writes took a trigger. An event names only the function that got it."""
    moved = {
        handle
        for name, writes in written.items()
        for write in writes
        if write.effect.may_move_record
        for handle in write.effect.records.keys() - observer.record(name).last_known.handles.keys()
    }
    fleet = observer.monitor.store.fleet(observer.stacks.target) if moved else {}
    return [name for name, record in fleet.items() if not moved.isdisjoint(record.last_known.handles)]


def recheck(monitor: Monitor, target: Target, names: Sequence[str], deadline: datetime, looks: int = 0) -> None:
    """Takes a second look at functions that were in the midst of an update, or whose findings were settling."""
    now = monitor.clock.now()
    state = target_state(monitor, target)
    # A state may have arrived at the last moment. While one is unread, its deploy could be taken for a hand edit, so
    # the next run decides instead.
    if not follow_changed_objects(monitor, deadline):
        return
    observer = _observer(
        monitor, state, Ledger.resumed(state.searched, state.lookup_failure), deadline, reads_history_and_sources=True
    )
    reads = {name: observer.record(name).wanted_reads(monitor.config, now) for name in names}
    _observe(observer, {name: IAM_READS if target.is_iam else wanted for name, wanted in reads.items() if wanted})
    come_back_when_settled(monitor, target, map(observer.record, names), _next_run_at(monitor, state), looks)


def _next_run_at(monitor: Monitor, state: TargetState) -> datetime:
    return (state.started_at or state.added_at) + monitor.config.schedule


def _observer(
    monitor: Monitor, state: TargetState, ledger: Ledger, deadline: datetime, *, reads_history_and_sources: bool
) -> Observer:
    kind = StacksOfAccount if state.target.is_iam else Stacks
    stacks = kind(monitor, state.target, state.adopted_at is None, deadline)
    return Observer(
        monitor,
        Evidence.of_target(state, stacks, ledger),
        is_from_events=True,
        reads_history_and_sources=reads_history_and_sources,
    )


def _observe(observer: Observer, reads: Mapping[str, frozenset[Read]]) -> None:
    """Reads and stores the functions. The commonest edits need only GetFunction, and do not wait for the others."""
    monitor, target = observer.monitor, observer.stacks.target
    reader = new_reader(monitor, target, "event", len(reads), observer.stacks.deadline)
    observer.observe(reader, {name: wanted for name, wanted in reads.items() if wanted <= _OWN_QUOTA})
    if on_shared_quota := {name: wanted for name, wanted in reads.items() if not wanted <= _OWN_QUOTA}:
        with _our_turn(monitor, target):
            observer.observe(reader, on_shared_quota)


@contextmanager
def _our_turn(monitor: Monitor, target: Target) -> Iterator[None]:
    """Waits for a turn at the events' part of the 15/s quotas, since each consumer paces only itself."""
    give_up = monitor.clock.now() + _TURN
    while True:
        with monitor.store.table.lease(f"events#{target}", _TURN) as is_ours:
            if is_ours or monitor.clock.now() >= give_up:
                yield
                return
        monitor.clock.sleep(0.25)
