"""Decides which findings a reading opens, keeps and ends, and whether one was restored, deployed or overwritten.

Only what it really read has a say.
"""

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

from lambda_drift.core.cloudtrail.attribution import Attribution, Window
from lambda_drift.core.cloudtrail.write import Write
from lambda_drift.core.comparison.report import Comparison, Drift
from lambda_drift.core.config import part_of
from lambda_drift.core.desired.rule import DeployRule
from lambda_drift.core.desired.state import Provenance
from lambda_drift.core.live.reading import Reading
from lambda_drift.core.monitor.finding import Finding
from lambda_drift.core.monitor.history import Decision
from lambda_drift.core.monitor.lifecycle import Ending, ended, with_drift, with_drift_for_summary
from lambda_drift.core.monitor.news import Alert
from lambda_drift.core.monitor.record import Outcome, Record, read_of
from lambda_drift.core.monitor.sightings import Sightings
from lambda_drift.core.settings.diff import differences, differs_at, same_value
from lambda_drift.core.settings.paths import path_text
from lambda_drift.core.settings.values import EXISTENCE, Path, covers, nearest, overlap, value_at, with_value

_WRITE_SHOWS_WITHIN = timedelta(minutes=5)


@dataclass(frozen=True)
class FindingUpdates:
    record: Record
    """The record, with desired state brought up to date."""
    sightings: Sightings

    def outcome(self) -> Outcome:
        record, situation = self.record, self.sightings.situation
        if record.last_known.exists is None:
            return Outcome(record)
        if record.is_gone or (record.desired.retired and not record.last_known.exists):
            ending = Ending(self._decision_on_deletion(), f"The {record.function.kind} was deleted.")
            return ended(replace(record, accepted={}), [(path, ending) for path in record.findings], situation.now)
        outcome = self._with_ended_findings()
        rule = DeployRule(record.desired, self._attribution, situation)
        for drift in self._comparison.all_drift:
            if self._was_read(drift.path):
                sighting = self.sightings.of_live_value(record.desired, drift.path, drift.desired, drift.live)
                keep = with_drift_for_summary if self._is_first_reading_of_new_part(drift.path) else with_drift
                outcome = outcome.then(keep(outcome.record, drift, sighting, rule.decide(sighting), situation.now))
        return outcome.then(self._without_overwritten_edits(outcome.record))

    def _decision_on_deletion(self) -> Decision:
        """Says how the findings of a deleted function end.

        An unmanaged one that goes away restores what was desired. Only a deploy removes any other.
        """
        existence = self.record.findings.get(EXISTENCE)
        return "restored" if existence and existence.last_alerted.desired is None else "deployed"

    def _with_ended_findings(self) -> Outcome:
        """Ends the findings that no longer differ. One whose ender is not known may first wait for that write."""
        record, now = self.record, self.sightings.situation.now
        endings, waiting, inquiries = [], {}, {}
        for path, finding in record.findings.items():
            if not self._has_ended(path):
                continue
            ending, gone_at = self._ending(finding), finding.gone_at or now
            is_anonymous = ending.decision in ("restored", "overwritten") and ending.author is None
            if is_anonymous and finding.has_alerted:
                inquiries[path] = self._window_of_end(finding)
            if path in inquiries and self._may_hear_of_deploy(path) and now < gone_at + _WRITE_SHOWS_WITHIN:
                waiting[path] = replace(finding, gone_at=gone_at, settles_at=gone_at + _WRITE_SHOWS_WITHIN)
            else:
                endings.append((path, ending))
        outcome = ended(replace(record, findings=record.findings | waiting), endings, now)
        return replace(outcome, inquiries=inquiries)

    def _may_hear_of_deploy(self, path: Path) -> bool:
        situation = self.sightings.situation
        is_deployed = bool(self.record.desired.declarations) or situation.config.has_deployer_for(path)
        return is_deployed and not situation.ledger.failure

    def _is_first_reading_of_new_part(self, path: Path) -> bool:
        is_new_part = part_of(self.record.function.name, path) in self.sightings.situation.new_parts
        return is_new_part and read_of(path) not in self.sightings.earlier.at

    def _has_ended(self, path: Path) -> bool:
        if path != EXISTENCE and self.record.last_known.exists is False and not self.record.findings[path].opened_at:
            return True  # no reading will ever end its wait
        has_failed = any(gap.failed and covers(gap.path, path) for gap in self._comparison.not_checked)
        return path not in self._drifted and self._was_read(path) and not has_failed

    def _ending(self, finding: Finding) -> Ending:
        path, alerted = finding.drift.path, finding.last_alerted
        if above := next((path[:length] for length in range(len(path)) if path[:length] in self._drifted), None):
            return Ending("superseded", f"The finding on {path_text(above)} takes its place.")
        if path == EXISTENCE:
            return self._ending_of_existence(finding)
        if path in self._unequal and EXISTENCE in self._drifted and not self.record.desired.managed:
            return Ending("superseded", f"The finding on {path_text(EXISTENCE)} takes its place.")
        if path in self._unequal:
            return Ending("ignored", "An ignore rule covers it now, or AWS itself manages it.")
        update = self._update_since(finding)
        if self._is_live(alerted):
            return _deployed(update.by if update else "")
        write = self._attribution.likeliest_maker(path, self._window_of_end(finding))
        if (write and write.may_be_deploy and not write.is_revert) or (update and not write):
            return _overwritten(alerted, write, update)
        return _restored("The live value matches desired state again", write)

    def _ending_of_existence(self, finding: Finding) -> Ending:
        desired = self.record.desired
        if not (self.record.last_known.exists and desired.managed):
            return Ending("ignored", "An ignore rule covers it now.")
        if finding.drift.live is None:
            return _restored(
                f"The {finding.function.kind} is back",
                self._attribution.likeliest_maker(EXISTENCE, self._window_of_end(finding)),
            )
        return _deployed(desired.definition.label if desired.definition else "")

    def _without_overwritten_edits(self, record: Record) -> Outcome:
        """Tells once of each accepted edit that a deploy has replaced. Forgets those that a source now intends."""
        kept, alerts = {}, []
        for path, edit in record.accepted.items():
            provenance = nearest(record.desired.provenances, path)
            is_settled = self._was_read(path) and not any(overlap(path, unequal) for unequal in self._unequal)
            if not is_settled or not provenance or (self._is_live(edit.drift) and provenance.origin != "declared"):
                kept[path] = edit
            elif not self._is_live(edit.drift) and provenance.origin != "accepted":
                write = self._attribution.likeliest_maker(path, self._window_of_end(edit))
                ending = _overwritten(edit.drift, write, provenance, kind="accepted edit")
                alerts.append(
                    Alert(
                        "overwritten", edit, self.sightings.situation.now, ending.note, ending.decision, ending.author
                    )
                )
        return Outcome(replace(record, accepted=kept), tuple(alerts))

    def _update_since(self, finding: Finding) -> Provenance | None:
        """Gives the update of desired state that a source or a deploy has made there since the finding began."""
        provenance = nearest(self.record.desired.provenances, finding.drift.path)
        is_new = provenance and provenance.noted_at >= (finding.made_after or finding.seen_at)
        return provenance if provenance and is_new and provenance.origin != "observed" else None

    def _window_of_end(self, finding: Finding) -> Window:
        """Gives the time in which the live value replaced the finding's."""
        read_at = self._fresh.finished_at
        is_same_value = finding.drift.path != EXISTENCE and self._is_live(finding.drift)
        return finding.window(read_at) if is_same_value else Window(finding.seen_at, read_at, read_at)

    def _is_live(self, drift: Drift) -> bool:
        """Tells whether the value that this drift had is still there."""
        known = self._attribution.live
        if same_value(drift.live, value_at(known.settings, drift.path)):
            return True
        as_it_was = with_value(known.settings, drift.path, drift.live)
        if drift.path == ("image_uri",):  # beside today's digest, any tag of the repository passes for today's image
            as_it_was = with_value(as_it_was, ("code",), None)
        return not differs_at(known.function.name, as_it_was, known.settings, drift.path)

    def _was_read(self, path: Path) -> bool:
        return self.sightings.was_read(self.record.desired, path, self._fresh)

    @cached_property
    def _attribution(self) -> Attribution:
        return self.sightings.attribution(self.record.desired)

    @cached_property
    def _fresh(self) -> Reading:
        return self.sightings.fresh_for(self.record.desired)

    @cached_property
    def _comparison(self) -> Comparison:
        situation = self.sightings.situation
        return self.record.compare(self._attribution.live, situation.config, situation.now)

    @cached_property
    def _drifted(self) -> set[Path]:
        return {drift.path for drift in self._comparison.all_drift}

    @cached_property
    def _unequal(self) -> set[Path]:
        """Gives the paths of all differences, also of those that are not drift."""
        known = self._attribution.live
        return {found.path for found in differences(known.function.name, self.record.desired.settings, known.settings)}


def _deployed(source_or_role: str) -> Ending:
    by = source_or_role or "a deploy"
    return Ending("deployed", f"Desired state was updated by {by}.", by)


def _restored(what: str, write: Write | None) -> Ending:
    if write is None:
        return Ending("restored", f"{what}.")
    how = "with `lambda-drift revert`" if write.is_revert else ""
    note = f"{what}: {write.author.principal} restored it {how}".rstrip() + "."
    return Ending("restored", note, write.author.principal, f"reverted {how}" if how else "", write.author)


def _overwritten(edit: Drift, write: Write | None, update: Provenance | None, kind: str = "edit") -> Ending:
    by = write.author.principal if write else update.by if update else ""
    deploy = f"A deploy by {by}" if by else "A deploy"
    whose = (
        f"the {kind} by {edit.changed_by.principal}" if edit.changed_by else f"this {kind}, whose author is not known"
    )
    return Ending("overwritten", f"{deploy} overwrote {whose}.", by, author=write.author if write else None)
