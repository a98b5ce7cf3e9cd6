"""`check`: reads live functions and their roles, and compares them with desired state. It writes nothing."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from lambda_drift.core.comparison.by_history import paths_needing_history
from lambda_drift.core.comparison.compare import compare, unmanaged
from lambda_drift.core.comparison.report import Comparison, Report, Unreachable
from lambda_drift.core.errors import DriftError
from lambda_drift.core.identity import FunctionId, Target
from lambda_drift.core.live.reading import NOT_READ, Reading
from lambda_drift.core.monitor.reconcile import Observation, reconcile
from lambda_drift.core.scope import Scope
from lambda_drift.core.settings.reads import ALL_READS, IAM_READS, QUICK_READS, Read
from lambda_drift.core.settings.values import Path, Unknown, known_tags, map_leaves
from lambda_drift.reports.wording import counted, some_of
from lambda_drift.services.lambda_.api import ReadFailed
from lambda_drift.services.lambda_.reader import Reader, Request
from lambda_drift.workflows.commands.early_search import EarlySearch
from lambda_drift.workflows.commands.journal import EarlierReadings, JournalReader
from lambda_drift.workflows.commands.outdated_aliases import OutdatedAliases
from lambda_drift.workflows.commands.roles import RolesInUse
from lambda_drift.workflows.lookups import Lookups
from lambda_drift.workflows.session import Session, side_by_side
from lambda_drift.workflows.sources.expectations import Expected

_SKIPPED_BY_QUICK = Unknown("--quick does not read it")


@dataclass
class _Part:
    """Holds what one target adds to the report."""

    comparisons: list[Comparison] = field(default_factory=list)
    unreachable: list[Unreachable] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)


def check(
    session: Session,
    scope: Scope,
    expected: Expected,
    *,
    quick: bool = False,
    unmanaged: bool = False,
    keep: Callable[[Reading], None] = lambda _: None,
    earlier: EarlierReadings | None = None,
) -> Report:
    """Reads the functions in scope, and their roles, and compares them.

    `keep` is given the reading of each that differs. With `earlier` readings, the journal spares what it can.
    """
    started_at = session.clock.now()
    targets = {function.target for function in expected.desired}
    if unmanaged:
        targets.update(expected.targets)
    run = _Check(session, scope, expected, quick, unmanaged, keep, earlier)
    beside = ThreadPoolExecutor(1)  # IAM has a quota of its own, so the roles need not wait for the functions
    likely_roles = beside.submit(run.read_likely_roles)
    beside.shutdown(wait=False)
    parts = side_by_side(run.check_target, sorted(targets), workers=16)
    parts += run.check_roles([live for part in parts for live in part.readings], *likely_roles.result())
    report = _report(started_at, scope, expected, parts)
    if not report.everything:
        unreachable = "\n".join(f"{failure.target}: {failure.reason}" for failure in report.unreachable)
        raise DriftError(unreachable or _nothing_to_compare(scope, expected))
    return report


def _report(started_at: datetime, scope: Scope, expected: Expected, parts: Sequence[_Part]) -> Report:
    """Joins the targets' parts into one report."""
    comparisons = [comparison for part in parts for comparison in part.comparisons]
    comparisons.sort(key=lambda comparison: comparison.function)
    unmatched = scope.unmatched(comparison.function for comparison in comparisons)
    notes = [f"--function {glob} matches nothing." for glob in unmatched]
    notes += [note for part in parts for note in part.notes]
    return Report(
        started_at,
        expected.labels,
        tuple(comparison for comparison in comparisons if comparison.function.kind == "function"),
        (*expected.unreachable, *(failure for part in parts for failure in part.unreachable)),
        expected.skipped,
        tuple(dict.fromkeys(notes)),
        roles=tuple(comparison for comparison in comparisons if comparison.function.kind != "function"),
    )


def reach(session: Session, target: Target) -> None:
    """Raises DriftError for another account whose role we can't assume."""
    _ = session.aws_in(target).caller


def _with_journal(part: _Part, journal: JournalReader) -> _Part:
    """Says of each function how old its reading is, and until when the history vouches for it."""
    comparisons = [
        replace(comparison, read_at=read_at, vouched_until=journal.vouched_until)
        if (read_at := journal.read_at(comparison.function))
        else comparison
        for comparison in part.comparisons
    ]
    fell_back = [f"In {journal.target}, --journal read more, since {journal.why_read}."] if journal.why_read else []
    return replace(part, comparisons=comparisons, notes=[*fell_back, *part.notes])


def _nothing_to_compare(scope: Scope, expected: Expected) -> str:
    matching = f" that matches {', '.join(scope.functions)}" if scope.functions else ""
    lines = [f"There is nothing to compare: no watched function{matching} was found in {', '.join(expected.labels)}."]
    lines += [f"{skip.address}: {skip.reason}" for skip in expected.skipped[:20]]
    if len(lines) == 1 and not scope.functions:
        lines.append(
            "Name a Terraform, Pulumi or CloudFormation source, or start from `lambda-drift snapshot -o desired.yaml`."
        )
    return "\n".join(lines)


@dataclass(frozen=True)
class _Check:
    session: Session
    scope: Scope
    expected: Expected
    quick: bool
    lists_unmanaged: bool
    keep: Callable[[Reading], None]
    earlier: EarlierReadings | None

    def check_target(self, target: Target) -> _Part:
        """Reads and compares the functions of one target."""
        try:
            reach(self.session, target)
        except DriftError as error:
            return _Part(unreachable=[Unreachable(target, str(error))])
        session, keyring = self.session, self.expected.keyring
        desired = {
            function: state
            for function, state in self.expected.desired.items()
            if function.target == target and session.config.watches(function.name, None)
        }
        reader = Reader(session.api(target), keyring, session.clock, None if self.quick else len(desired))
        requests = [Request(function.name, self._reads, known=(state.settings,)) for function, state in desired.items()]
        session.progress.expect(len(requests))
        journal = None if self.earlier is None else JournalReader(session, target, keyring, self.earlier)
        lookups, early_search = Lookups(session, target), EarlySearch(Lookups(session, target), len(requests))
        with lookups.examining(desired, self.scope.settings) if self._corrects_sources else nullcontext():
            arriving = journal.read_all(reader, requests) if journal else reader.read_all(requests)
            readings, in_sync = self._take(arriving, early_search)
        lookups.ledger = lookups.ledger.joined_with(early_search.finish())
        if journal:
            lookups.ledger = lookups.ledger.joined_with(journal.ledger)
        wanted = [live for live in readings if self._is_wanted(live)]
        comparisons = [comparison for live in wanted if (comparison := in_sync[live.function])]
        comparisons += self._compare_all([live for live in wanted if not in_sync[live.function]], lookups)
        notes = [*lookups.notes, *OutdatedAliases(session, self.scope, self.expected).notes(wanted)]
        part = _Part(comparisons, notes=notes, readings=wanted)
        if journal:
            part = _with_journal(part, journal)
        if self.lists_unmanaged:
            self._add_unmanaged(target, reader, part)
        elif self.expected.is_from_stacks:
            part.notes += self._notes_on_stackless(target, reader)
        return part

    def read_likely_roles(self) -> tuple[RolesInUse, dict[Target, Lookups]]:
        """Reads the roles that the functions are meant to use, and examines what their sources hold as copies."""
        declared, config = self.expected.roles, self.session.config
        roles = RolesInUse(self.session, self.scope, declared)
        likely = roles.read_for(
            (function, state.settings)
            for function, state in self.expected.desired.items()
            if config.watches(function.name, known_tags(state.settings))
        )
        lookups = {target: Lookups(self.session, target) for target in {subject.target for subject in declared}}
        if self._corrects_sources:
            for target in {live.function.target for live in likely}:
                here = {live.function: declared[live.function] for live in likely if live.function.target == target}
                lookups[target].examine(here, self.scope.settings)
        return roles, lookups

    def check_roles(
        self, functions: Sequence[Reading], roles: RolesInUse, lookups: Mapping[Target, Lookups]
    ) -> list[_Part]:
        """Compares the roles and policies that these functions use, or are meant to. Gives a part for each account."""
        desired = self.expected.desired
        settings = ((live.function, side.settings) for live in functions for side in (live, desired[live.function]))
        readings = [live for live in roles.read_for(settings) if self._is_wanted(live)]

        def check_account(target: Target) -> _Part:
            here = [live for live in readings if live.function.target == target]
            return _Part(self._compare_all(here, lookups[target]), notes=lookups[target].notes)

        return side_by_side(check_account, {live.function.target for live in readings})

    @property
    def _corrects_sources(self) -> bool:
        """Tells whether CloudTrail's history is asked about what the sources hold as copies or can't give."""
        return not (self.expected.is_from_table or self.quick)

    def _take(
        self, arriving: Iterable[Reading], early_search: EarlySearch
    ) -> tuple[list[Reading], dict[FunctionId, Comparison | None]]:
        """Keeps the latest reading of each function, and its comparison if that is plainly in sync."""
        readings: dict[FunctionId, Reading] = {}
        in_sync: dict[FunctionId, Comparison | None] = {}
        for live in map(self._as_reported, arriving):
            if live.function not in readings:  # the journal gives some functions a second, better reading
                self.session.progress.advance()
            readings[live.function] = live
            desired, comparison = self.expected.of(live.function), self._compare_without_history(live)
            drifted = [drift.path for drift in comparison.all_drift] if comparison else []
            in_sync[live.function] = None if drifted or desired.source_changes else comparison
            if not self.quick:
                early_search.take(desired, live, drifted)
        return list(readings.values()), in_sync

    @property
    def _reads(self) -> frozenset[Read]:
        return self.scope.reads & (QUICK_READS if self.quick else ALL_READS)

    def _is_wanted(self, live: Reading) -> bool:
        """Tells whether the report is to have this subject. One that is gone and that no source wants is left out."""
        desired = self.expected.of(live.function)
        is_let_go = desired.retired or (live.function in self.expected.records and not desired.managed)
        tags = known_tags(live.settings if live.exists else desired.settings)
        return self.session.config.watches(live.function.name, tags) and (live.exists or not is_let_go)

    def _as_reported(self, live: Reading) -> Reading:
        """Gives the reading with --quick as the reason for what was not read."""
        if not self.quick:
            return live
        return replace(
            live, settings=map_leaves(live.settings, lambda leaf: _SKIPPED_BY_QUICK if leaf is NOT_READ else leaf)
        )

    def _compare_without_history(self, live: Reading) -> Comparison | None:
        """Compares a reading with its desired state as it stands. Gives None where the history may correct that.

        This runs while the other functions are still being read.
        """
        desired = self.expected.of(live.function)
        if self._corrects_sources and paths_needing_history(desired):
            return None
        stored, config, now = self.expected.records.get(live.function), self.session.config, self.session.clock.now()
        settings = self.scope.settings_of(live.function)
        if stored:
            return stored.compare(live, config, now, settings)
        return compare(desired, live, config, now.date(), settings)

    def _compare_all(self, readings: Sequence[Reading], lookups: Lookups) -> list[Comparison]:
        """Compares each reading, and those that differ once more when the history has been asked about them."""
        comparisons, differing = [], list[tuple[Reading, list[Path]]]()
        for live in readings:
            comparison = self._compare(live, lookups)
            if comparison and comparison.status in ("drifted", "missing"):
                differing.append((live, [drift.path for drift in comparison.all_drift]))
            elif comparison:
                comparisons.append(comparison)
        if differing and not self.quick:
            lookups.find_makers([(self.expected.of(live.function), live, paths) for live, paths in differing])
        for live, _ in differing:
            self.keep(live)
            if comparison := self._compare(live, lookups):
                history = lookups.by_history(self.expected.of(live.function), live)
                found = history.authors(drift.path for drift in comparison.all_drift)
                stored = {drift.path: drift.changed_by for drift in comparison.all_drift if drift.changed_by}
                comparisons.append(comparison.with_authors(found | stored))
        return comparisons

    def _compare(self, live: Reading, lookups: Lookups) -> Comparison | None:
        """Compares one reading. Returns None for a function that a deploy turns out to have deleted."""
        config, now, settings = self.session.config, self.session.clock.now(), self.scope.settings_of(live.function)
        if (stored := self.expected.records.get(live.function)) is None:
            declared = self.expected.of(live.function)
            desired = declared if self.quick else lookups.by_history(declared, live).desired
            return compare(desired, live, config, now.date(), settings)
        comparison = stored.compare(live, config, now, settings)
        if not comparison.all_drift and not stored.desired.source_changes:
            return comparison
        # The table lags behind a deploy until the next run. So judge as that run would, and store nothing.
        record = reconcile(stored, Observation(live, self._reads | IAM_READS), lookups.situation()).record
        if record.is_gone:
            return None
        return comparison if record.excluded else record.compare(live, config, now, settings)

    def _add_unmanaged(self, target: Target, reader: Reader, part: _Part) -> None:
        """Adds to the part each watched function of the target that has no desired state."""
        try:
            others = self._undeclared(reader)
        except ReadFailed as failure:
            part.unreachable.append(Unreachable(target, failure.unknown.reason))
            return
        today = self.session.clock.now().date()
        part.comparisons += [unmanaged(function, self.session.config, today) for function in others]

    def _notes_on_stackless(self, target: Target, reader: Reader) -> list[str]:
        """Names the functions that no stack declares, or "No drift" would seem to speak for the whole account."""
        with suppress(ReadFailed):
            if names := sorted(function.name for function in self._undeclared(reader)):
                return [
                    f"No stack declares {counted(len(names), 'function')} in {target}: {some_of(names, 5)}. "
                    "To compare those, name their source or a snapshot."
                ]
        return []

    def _undeclared(self, reader: Reader) -> list[FunctionId]:
        """Gives the watched functions in scope that have no desired state. Raises ReadFailed."""
        config = self.session.config
        others = [live.function for live in reader.listing().values() if live.function not in self.expected.desired]
        others = [function for function in others if self.scope.has(function) and config.watches(function.name, None)]
        if config.include.tags or config.exclude.tags:
            read = reader.read_all(Request(function.name, frozenset({Read.FUNCTION})) for function in others)
            others = [live.function for live in read if live.exists and config.watches(live.function.name, live.tags)]
        return others
