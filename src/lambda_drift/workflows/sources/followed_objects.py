"""Follows the S3 objects that `sources` names. One that fails keeps its last desired state."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from lambda_drift.core.config import S3Source
from lambda_drift.core.desired.declaration import Source, assemble
from lambda_drift.core.digest import digest
from lambda_drift.core.errors import DriftError, described
from lambda_drift.core.identity import Target
from lambda_drift.core.runs.states import SourceState
from lambda_drift.core.settings.fingerprints import key_ids_in
from lambda_drift.core.settings.paths import any_match
from lambda_drift.core.settings.values import Canonical
from lambda_drift.services.aws import Aws
from lambda_drift.services.s3 import S3Object, find_objects
from lambda_drift.workflows.monitor import Monitor
from lambda_drift.workflows.sources.storing import SourceStore

S3, IMPORTED = "s3", "imported"
_UNFINISHED = "Reading it did not finish: it may be too large for the monitor's memory or time."


@dataclass(frozen=True)
class ChangedObject:
    aws: Aws
    found: S3Object
    earlier: SourceState

    @property
    def may_crash(self) -> bool:
        """Tells whether the last reading of the object killed its handler."""
        return self.earlier.is_being_read


def changed_objects(monitor: Monitor, targets: Iterable[Target]) -> list[ChangedObject]:
    """Finds the objects of `sources` that have changed since they were read.

    It also records the `sources` that can't be found, and drops those that are no longer configured.
    """
    store, known, covered = monitor.store, monitor.store.sources(S3), set()
    changed, targets = [], sorted(targets)
    for configured in monitor.config.sources:
        aws = monitor.session.aws.assuming(configured.role) if configured.role else monitor.session.aws
        try:
            objects = find_objects(aws, configured.url)
            if not objects and not _has_ever_matched(configured, known):
                raise DriftError("Nothing matches it.")
        except DriftError as error:
            state = known.get(configured.url, SourceState(configured.url, configured.url))
            store.save_source(S3, replace(state, error=str(error)))
            covered |= {configured.url, *_matching(configured, known)}
            continue
        if not objects:  # its last state was destroyed, which is no fault. The note tells that from a mistyped glob.
            covered.add(configured.url)
            store.save_source(S3, SourceState(configured.url, configured.url, read_at=monitor.clock.now()))
        covered |= {found.url for found in objects}
        for found in objects:
            earlier = known.get(found.url, SourceState(found.url, found.url))
            if earlier.error or earlier.version != _object_version(found, targets):
                changed.append(ChangedObject(aws, found, earlier))
    for url in known.keys() - covered:
        if problem := SourceStore(monitor, S3).drop(known[url]):
            store.save_source(S3, replace(known[url], error=problem))
    return changed


def follow_changed_objects(monitor: Monitor, deadline: datetime) -> bool:
    """Reads the `sources` that have changed since the last run. Tells whether it got through all of them."""
    targets = monitor.targets() if monitor.config.sources else []
    for changed in changed_objects(monitor, targets) if targets else ():
        if changed.may_crash or monitor.clock.now() >= deadline:
            return False
        follow_object(monitor, changed, targets)
    return True


def follow_object(monitor: Monitor, changed: ChangedObject, targets: Iterable[Target]) -> None:
    """Reads one object into the table. A failure is recorded in the source's state, and not raised."""
    # The readers of states are a tenth of a handler's start, and most runs have no changed object.
    from lambda_drift.workflows.sources.loading import Loader

    store, found, targets = monitor.store, changed.found, sorted(targets)
    store.save_source(S3, replace(changed.earlier, error=_UNFINISHED, is_being_read=True))
    home = monitor.home
    try:
        loaded = Loader(
            monitor.session.aws, lambda: home, terraform_hints=lambda source: terraform_hints_of(monitor, source)
        )
        source = _as_one(found.url, loaded.from_object(changed.aws, found)).within(home).sealed(monitor.keyring)
        places = {*targets, *(target.iam for target in targets)}
        watched = tuple(declared for declared in source.declarations if declared.function.target in places)
        homes = [declared.function.target for declared in source.declarations if declared.function.kind == "function"]
        if homes and places.isdisjoint(homes):
            raise DriftError(f"Its functions are in {homes[0]}, which is not a target.")
        if any(key_ids_in(declared.settings) - {monitor.keyring.keys[0].id} for declared in watched):
            raise DriftError("Its fingerprints were not made with the monitor's key. Take the snapshot again.")
        SourceStore(monitor, S3).apply(
            replace(source, declarations=watched), changed.earlier, found.modified_at, _object_version(found, targets)
        )
    except Exception as error:
        state = store.source(S3, found.url) or changed.earlier
        store.save_source(S3, replace(state, error=described(error), is_being_read=False))


def terraform_hints_of(monitor: Monitor, source: str) -> str:
    """Gives the hints that `import` took from the files beside a state."""
    state = monitor.store.source(IMPORTED, source)
    return state.terraform_hints if state else ""


def _as_one(url: str, sources: list[Source[Canonical]]) -> Source[Canonical]:
    """Joins the sources that one object holds."""
    declarations = assemble(url, (declared for source in sources for declared in source.declarations))
    skipped = tuple(skip for source in sources for skip in source.skipped)
    return Source(url, url, sources[0].tool if sources else "yaml", declarations, skipped)


def _has_ever_matched(configured: S3Source, known: Mapping[str, SourceState]) -> bool:
    return any(known[url].read_at for url in {configured.url, *_matching(configured, known)} & known.keys())


def _matching(configured: S3Source, urls: Iterable[str]) -> list[str]:
    return [url for url in urls if any_match(url, [configured.url])]


def _object_version(found: S3Object, targets: list[Target]) -> str:
    """Gives a version that changes with the object and with the targets.

    A new target may hold functions of the source that we passed over.
    """
    return f"{found.etag} {digest([str(target) for target in targets])}"
