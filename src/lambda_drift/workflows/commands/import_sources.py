"""Stores what sources say as the monitor's desired state, for `import`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from lambda_drift.core.desired.declaration import Source
from lambda_drift.core.digest import digest
from lambda_drift.core.errors import DriftError
from lambda_drift.core.identity import FunctionId, Target
from lambda_drift.core.live.roles import subjects_used_by
from lambda_drift.core.monitor.history import AWAITED, Entry, Imported
from lambda_drift.core.monitor.record import Record
from lambda_drift.core.runs.states import SourceState
from lambda_drift.core.scope import Scope
from lambda_drift.core.settings.values import (
    EXISTENCE,
    Canonical,
    Fingerprinted,
    Unknown,
)
from lambda_drift.reports.wording import some_of
from lambda_drift.workflows.monitor import Monitor
from lambda_drift.workflows.sources.expectations import by_function, only_subjects, placed
from lambda_drift.workflows.sources.followed_objects import IMPORTED
from lambda_drift.workflows.sources.foreign_keys import under_the_monitors_key
from lambda_drift.workflows.sources.storing import SourceStore


def import_sources(monitor: Monitor, scope: Scope, given: Sequence[Source[Canonical]], *, dry_run: bool) -> Imported:
    """Stores the sources' declarations in the table. All that can be refused is refused before the first write."""
    now = monitor.clock.now()
    sealed = [source.sealed(monitor.keyring) for source in placed(monitor.session, scope, given)]
    sources = _in_scope(sealed, scope, {target.iam for target in monitor.targets()})
    subjects = by_function(sources, now).keys()
    functions = [subject for subject in subjects if subject.kind == "function"]
    _require_watched(monitor, functions)
    sources, notes = under_the_monitors_key(monitor, sources)
    known, source_store = monitor.store.sources(IMPORTED), SourceStore(monitor, IMPORTED, dry_run=dry_run)
    sources = [replace(source, id=_stored_id(source, known)) for source in sources]
    if not subjects and not any(source.id in known for source in sources):
        reasons = "".join(f"\n{skip.address}: {skip.reason}" for source in sources for skip in source.skipped[:20])
        raise DriftError(f"There is nothing to import: the sources name no matching Lambda function.{reasons}")
    updates: list[Entry] = []
    awaited: list[Entry] = []
    for source in sources:
        # Functions that --function leaves out have not been dropped.
        outcomes = source_store.apply(source, known.get(source.id), now, is_partial=bool(scope.functions))
        updates += [entry for outcome in outcomes for entry in outcome.history]
        awaited += [entry for outcome in outcomes for entry in _awaited(outcome.record, source.label, now)]
    skipped = tuple(skip for source in sources for skip in source.skipped)
    return Imported(len(functions), tuple(updates), skipped, tuple(notes), tuple(awaited))


def _require_watched(monitor: Monitor, functions: Sequence[FunctionId]) -> None:
    outside = {function.target for function in functions} - set(monitor.targets())
    if outside:
        raise DriftError(
            f"The sources hold functions in {some_of(sorted(map(str, outside)), 5)}, which the monitor does not watch. "
            "Add that to its accounts and regions, or narrow with --function."
        )


def _in_scope(
    sources: Sequence[Source[Fingerprinted]], scope: Scope, accounts: set[Target]
) -> list[Source[Fingerprinted]]:
    """Keeps the functions in scope, and in the watched accounts the roles and policies that go with them."""
    declarations = [declared for source in sources for declared in source.declarations]
    chosen = {declared.function for declared in declarations if scope.has(declared.function)}
    for kind in ("function", "role"):
        users = [
            declared for declared in declarations if declared.function.kind == kind and declared.function in chosen
        ]
        chosen.update(*(subjects_used_by(declared.function, declared.settings) for declared in users))
    chosen = {subject for subject in chosen if subject.kind == "function" or subject.target in accounts}
    return [only_subjects(source, lambda subject: subject in chosen) for source in sources]


def _awaited(record: Record, label: str, now: datetime) -> Iterator[Entry]:
    """Gives what this import found new in a state, in the form of updates."""
    for path, change in record.desired.source_changes.items():
        if change.label == label and change.noted_at >= now and not isinstance(change.value, Unknown):
            before, after = (
                ("managed", "dropped") if path == EXISTENCE else (record.desired.value_at(path), change.value)
            )
            yield Entry("desired", now, record.function, path, before, after, by=label, reason=AWAITED)


def _stored_id(source: Source[Fingerprinted], known: Mapping[str, SourceState]) -> str:
    """Gives the id under which the source is stored.

    Two teams' files can have one name. So where an id comes from a name, it is a known source only if it shares a
    function with that one. Otherwise importing one would retire the functions of the other.
    """
    if not source.is_named_by_path:
        return source.id
    subjects = {declaration.function for declaration in source.declarations}
    functions = {subject for subject in subjects if subject.kind == "function"} or subjects  # teams do share roles
    namesakes = (state for state in known.values() if state.id.partition("#")[0] == source.id)
    same = next((state.id for state in namesakes if functions.intersection(state.functions)), None)
    return same or f"{source.id}#{digest(sorted(function.arn for function in functions), length=8)}"
