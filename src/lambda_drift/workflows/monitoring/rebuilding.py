"""Makes up for items that were deleted from the table, so that their loss turns no drift into desired state."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from datetime import timedelta

from lambda_drift.core.alerts.channels import alerting_channels
from lambda_drift.core.alerts.outbox import OutboxEntry
from lambda_drift.core.identity import FunctionId, Target
from lambda_drift.core.monitor.news import Notice, Section
from lambda_drift.core.monitor.record import Record
from lambda_drift.core.runs.states import SourceState, TargetState
from lambda_drift.workflows.monitor import Monitor
from lambda_drift.workflows.session import side_by_side
from lambda_drift.workflows.sources.followed_objects import IMPORTED, S3
from lambda_drift.workflows.sources.followed_stacks import Stacks

_REMEDIES: dict[Target | str, str] = {S3: "the next run rebuilds it from {}", IMPORTED: "import {} again to rebuild it"}


def target_state(monitor: Monitor, target: Target) -> TargetState:
    """Gives the target's state, and makes one if there is none. Only a target with no records is adopted."""
    store, now = monitor.store, monitor.clock.now()
    if stored := store.target_state(target):
        return stored
    state, notice = TargetState(target, now), None
    if any(record.last_known.full_read_at for record in store.fleet(target).values()):
        state = replace(state, adopted_at=now, summarized=True)
        text = "Its functions' desired state and findings were still there, so nothing is adopted again."
        notice = Notice(
            "adoption", f"The monitor's item for {target} was deleted, and is rebuilt", text, now, (), target
        )
    elif any(store.coverage_on(now.date() - timedelta(days=age), target).functions for age in (0, 1)):
        text = (
            "The monitor's items for it were deleted. Functions in a stack or in `sources` are compared with those "
            "again. All others are adopted as they are, with any drift that they had. To undo that, restore the table "
            "from point-in-time recovery."
        )
        notice = Notice("adoption", f"{target} is being adopted a second time", text, now, (), target)
    store.add_target(state, _addressed(monitor, target, notice) if notice else [])
    return store.target_state(target) or state


def announce_second_adoption(monitor: Monitor, target: Target, names: Collection[str]) -> None:
    """Tells of the roles and policies whose items were deleted, and that no source can give back."""
    if names:
        title = "A role or policy is being adopted a second time"
        text = (
            "The monitor's items for these were deleted, and no source declares them. They are adopted as they are, "
            "with any drift that they had. To undo that, restore the table from point-in-time recovery."
        )
        listed = (Section("Adopted again", tuple(sorted(names))),)
        monitor.store.post(
            _addressed(monitor, target, Notice("adoption", title, text, monitor.clock.now(), listed, target))
        )


def _addressed(monitor: Monitor, target: Target, notice: Notice) -> list[OutboxEntry]:
    channels = (
        channel for channel in alerting_channels(monitor.config).values() if channel.covers_account(target.account)
    )
    return [OutboxEntry(channel.id, notice.at, notice=notice) for channel in channels]


def rebuilt_records(monitor: Monitor, stacks: Stacks, names: Collection[str]) -> dict[str, Record]:
    """Gives a record for each of these functions or roles that has no item although a source declares it.

    A stack is read again at once. Until another source has been, the record is one that can't be compared or written.
    """
    if not names:
        return {}
    functions = {stacks.target.function(name) for name in names}
    declaring = [
        (group, source)
        for group, source in _sources(monitor, stacks.regions)
        if not functions.isdisjoint(source.functions)
    ]
    if stack_ids := [source.id for group, source in declaring if isinstance(group, Target)]:
        stacks.read_again(stack_ids)
    records = {}
    for group, source in declaring:
        for function in functions.intersection(source.functions):
            records[function.name] = monitor.store.record(function)
            if not records[function.name].version:
                records[function.name] = _stand_in(monitor, function, group, source)
                if group == S3 and source.version:
                    monitor.store.save_source(S3, replace(source, version=""))
    return records


def missing_records(
    monitor: Monitor, targets: Collection[Target], is_wanted: Callable[[FunctionId], bool]
) -> list[Record]:
    """Gives an unusable record for each wanted function or role that a source declares, and that has no item."""
    places = {place for target in targets for place in (target, target.iam)}
    declared = {
        function: (group, source)
        for group, source in _sources(monitor, targets)
        for function in source.functions
        if function.target in places and is_wanted(function)
    }
    stored = {place: monitor.store.names(place) for place in {function.target for function in declared}}
    return [
        _stand_in(monitor, function, group, source)
        for function, (group, source) in declared.items()
        if function.name not in stored[function.target]
    ]


def is_named_by_a_source(monitor: Monitor, function: FunctionId) -> bool:
    return any(function in source.functions for _, source in _sources(monitor, [function.target]))


def _sources(monitor: Monitor, regions: Iterable[Target]) -> list[tuple[Target | str, SourceState]]:
    """Gives the regions' stacks, the files in S3 and the imported sources, each with its group."""
    groups: list[Target | str] = [*regions, S3, IMPORTED]
    sources = side_by_side(monitor.store.sources, groups)
    return [(group, source) for group, found in zip(groups, sources, strict=True) for source in found.values()]


def _stand_in(monitor: Monitor, function: FunctionId, group: Target | str, source: SourceState) -> Record:
    remedy = _REMEDIES.get(group, "it is rebuilt once {} can be read").format(source.label)
    return monitor.store.unusable_record(function, f"its item is missing from the table; {remedy}")
