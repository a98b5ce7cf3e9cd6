"""Follows the values that a reading or a changed source shows, wherever the deploy rule allows it."""

from dataclasses import replace
from datetime import datetime

from lambda_drift.core.cloudtrail.attribution import Attribution, Window
from lambda_drift.core.comparison.compare import why_not_known
from lambda_drift.core.desired.rule import DeployRule
from lambda_drift.core.desired.ruling import Ruling, Sighting
from lambda_drift.core.desired.sources_say import SourcesSay
from lambda_drift.core.desired.state import PRESENT, Desired, Origin, Provenance, Question, SourceChange
from lambda_drift.core.live.reading import Reading
from lambda_drift.core.monitor.record import WRITES_KEPT_FOR, read_of
from lambda_drift.core.monitor.sightings import Sightings
from lambda_drift.core.settings.diff import Difference, differences, differs_at, same_value
from lambda_drift.core.settings.values import (
    EXISTENCE,
    Path,
    Unknown,
    Value,
    nearest,
    unknowns_in,
    value_at,
    with_value,
)


def followed(desired: Desired, sighting: Sighting, value: Value, ruling: Ruling, noted_at: datetime) -> Desired:
    """Makes the value desired. Until the ledger is complete, it keeps what it takes to go back."""
    path, maker, change = sighting.path, ruling.maker, desired.change_at(sighting.path)
    is_unverified, made_at = ruling.answer == "unverified", maker.at if maker else sighting.window.seen_at
    question = None
    if is_unverified or not (ruling.is_final or path == EXISTENCE):  # a deletion can't be a repeat of another
        replaced = desired.replaced_at(path, made_at)
        question = Question(
            sighting.window, replaced, change, maker.id if maker else "", is_unverified, ruling.is_final
        )
    by = maker.author.principal if maker else change.label if change else ""
    origin: Origin = "deployed" if maker or is_unverified else "declared"
    return desired.put(path, value, Provenance(origin, made_at, noted_at, by, ruling.reason, question=question))


def with_deployed_values(desired: Desired, sightings: Sightings) -> Desired:
    """Asks the rule about each live value that is not the desired one, and lets go of the changes that are done."""
    if not desired.managed:
        return desired
    desired = _with_replaced_copies(desired, sightings)
    attribution, fresh = sightings.attribution(desired), sightings.fresh_for(desired)
    rule, rulings, updated = DeployRule(desired, attribution, sightings.situation), {}, desired
    for difference in _differences(desired, attribution.live):
        path = difference.path
        if not sightings.was_read(desired, path, fresh):
            continue
        sighting = sightings.of_live_value(desired, path, difference.desired, difference.live)
        rulings[path] = ruling = rule.decide(sighting)
        if ruling.is_followed:
            value = None if path == EXISTENCE else value_at(attribution.live.settings, path)
            updated = followed(updated, sighting, value, ruling, noted_at=fresh.as_of(read_of(path)))
    done = [path for path in desired.source_changes if _is_done(desired, path, rulings, sightings, fresh)]
    if EXISTENCE in done and fresh.exists and desired.definition is None:
        updated = replace(updated, retired=True)  # it has outlived the state that dropped it
    return updated.without_changes(done)


def _differences(desired: Desired, known: Reading) -> list[Difference]:
    if not known.exists:
        return [] if desired.retired else [Difference(EXISTENCE, PRESENT, None)]
    found = differences(known.function.name, desired.settings, known.settings)
    return [difference for difference in found if not why_not_known(difference, desired, known)]


def _is_done(desired: Desired, path: Path, rulings: dict[Path, Ruling], sightings: Sightings, fresh: Reading) -> bool:
    """Tells whether a source's change has nothing more to explain."""
    change = desired.source_changes[path]
    if not sightings.was_read(desired, path, fresh):
        return False
    related = [ruling for ruled, ruling in rulings.items() if desired.change_at(ruled) is change]
    is_overdue = _is_overdue(path, change, sightings)
    if edits := [ruling for ruling in related if not ruling.is_followed]:
        # The edit may have come before or after a deploy of the state's value, which the history has yet to show.
        is_final = all(edit.answer == "hand edit" and edit.is_final for edit in edits)
        return is_final and (is_overdue or isinstance(change.value, Unknown))
    follows_its_deploy = any(
        source.is_stack and source.label == change.label for source in desired.declarations.values()
    )
    is_desired = not isinstance(change.value, Unknown) and same_value(change.value, desired.value_at(path))
    return bool(related) or follows_its_deploy or is_desired or is_overdue


def _is_overdue(path: Path, change: SourceChange, sightings: Sightings) -> bool:
    """Tells whether the wait for a change's deploy is over. A state's value also waits for the history's answer."""
    situation, name = sightings.situation, sightings.record.function.name
    age = situation.now - change.noted_at
    is_answered = isinstance(change.value, Unknown) or situation.is_complete(name, path, change.window)
    return age > situation.config.settle and (is_answered or age > WRITES_KEPT_FOR)


def _with_replaced_copies(desired: Desired, sightings: Sightings) -> Desired:
    """Follows a state's new value that is not live, where no request shows that value.

    It may have been deployed and then undone by hand. The live value equals the old desired one, and would hide that.
    """
    for path, change in desired.source_changes.items():
        attribution, fresh = sightings.attribution(desired), sightings.fresh_for(desired)
        if not (sightings.was_read(desired, path, fresh) and _is_undone(path, change, desired, attribution.live)):
            continue
        if (finding := sightings.record.findings.get(path)) and same_value(finding.drift.live, change.value):
            continue
        as_copied = attribution.of_settings(with_value(attribution.live.settings, path, change.value))
        sighting = Sighting(path, change.value, window_of_copy(path, change, desired, as_copied), is_live=False)
        ruling = DeployRule(desired, as_copied, sightings.situation).decide(sighting)
        # Where the state has since gone back to the live value, a second deploy is as likely as an edit.
        has_gone_back = SourcesSay(desired, attribution.live).of(path) != "something else"
        if ruling.answer == "deploy" or (ruling.answer == "unverified" and not has_gone_back):
            noted_at = fresh.as_of(read_of(path))
            desired = followed(desired, sighting, change.value, ruling, noted_at).without_changes([path])
    return desired


def _is_undone(path: Path, change: SourceChange, desired: Desired, live: Reading) -> bool:
    """Tells whether the live value is still the desired one, and not the state's."""
    if path == EXISTENCE or unknowns_in(change.value) or not live.exists:
        return False

    def is_live(settings: Value) -> bool:
        return not differs_at(live.function.name, settings, live.settings, path)

    return is_live(desired.settings) and not is_live(with_value(desired.settings, path, change.value))


def window_of_copy(path: Path, change: SourceChange, desired: Desired, attribution: Attribution) -> Window:
    """Gives the time in which a state's value was made. An apply saves what it wrote, whoever writes after it."""
    last_update = nearest(desired.provenances, path)
    since = last_update.at if last_update else None
    applies = [
        write
        for write in attribution.writes_to(path)
        if write.author.via == change.tool and write.at <= change.at and (since is None or write.at > since)
    ]
    if not applies:
        return Window(since, change.at, change.at)
    last = applies[-1]
    window = Window(since, last.modified_by, last.at)
    # Of a hidden value, the apply has replaced whatever was written before it.
    return replace(window, since=last.at) if attribution.suspects(path, window).is_hidden else window
