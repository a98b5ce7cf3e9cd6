"""Asks again about values taken before the ledger was complete, takes back the edits, and limits how long it doubts."""

from dataclasses import replace
from datetime import timedelta

from lambda_drift.core.cloudtrail.ledger import HISTORY_GOES_BACK
from lambda_drift.core.cloudtrail.write import Write
from lambda_drift.core.desired.first_sight import FirstSight, copy_at, paths_in_question
from lambda_drift.core.desired.rule import DeployRule
from lambda_drift.core.desired.ruling import Ruling, Sighting
from lambda_drift.core.desired.situation import Situation
from lambda_drift.core.desired.state import Desired, Provenance, Question, Replaced
from lambda_drift.core.monitor.desired_updates.deployed import window_of_copy
from lambda_drift.core.monitor.sightings import Sightings
from lambda_drift.core.settings.diff import same_value
from lambda_drift.core.settings.values import EXISTENCE, Path, nearest, value_at, with_value

_LONGEST_DOUBT_OF_A_DEPLOY = timedelta(days=1)
_LONGEST_SILENT_DOUBT = timedelta(hours=1)


def with_questions_asked(desired: Desired, sightings: Sightings) -> Desired:
    """Gives desired state after each open question has been put to the deploy rule again."""
    for path, question in desired.questions.items():
        if question.is_answered or path not in desired.questions:
            continue
        if question.replaced:
            desired = _ask_again(desired, path, question, question.replaced, sightings)
        else:
            desired = _examine_first_sight(desired, path, question, sightings)
    return desired


def _ask_again(desired: Desired, path: Path, question: Question, replaced: Replaced, sightings: Sightings) -> Desired:
    """Asks about a value that replaced another, and goes back to that one if this was no deploy."""
    value, situation = desired.value_at(path), sightings.situation
    undone = desired.put(path, replaced.value, Provenance(replaced.origin, replaced.at, replaced.at))
    ruling = _ruling_on(path, desired, undone, question, sightings)
    if question.maker and not (ruling.maker or ruling.has_rival_makers):  # no other write speaks against that one
        return desired.with_question(path, _left_open(question, ruling.is_final, situation))
    is_disproved = not ruling.is_followed and (ruling.maker or ruling.has_rival_makers or ruling.is_final)
    if is_disproved and not _stays_a_deploy(ruling.maker, question, desired, situation):
        return undone
    if ruling.is_followed:
        maker = ruling.maker.id if ruling.maker else question.maker
        question = replace(question, maker=maker, is_unverified=ruling.answer == "unverified")
        if ruling.maker:
            provenance = replace(desired.provenances[path], at=ruling.maker.at, by=ruling.maker.author.principal)
            desired = desired.put(path, value, provenance)
    reason = ruling.reason if ruling.is_followed else ""
    return desired.with_question(path, _left_open(question, ruling.is_final, situation), reason)


def _stays_a_deploy(maker: Write | None, question: Question, desired: Desired, situation: Situation) -> bool:
    """Tells whether this is the write that was taken for a deploy, which a later change of trust does not undo.

    Only the stacks can speak against it, since the handler of events takes CloudFormation's word without listing them.
    """
    if maker is None or maker.id != question.maker:
        return False
    return not (maker.author.via == "cloudformation" and situation.were_stacks_at_rest(desired, maker.at))


def _ruling_on(path: Path, desired: Desired, undone: Desired, question: Question, sightings: Sightings) -> Ruling:
    """Asks the rule as if the value had not been taken yet."""
    value, attribution = desired.value_at(path), sightings.attribution(desired)
    if question.change:
        undone = replace(undone, source_changes={path: replace(question.change, value=value)})
    if path == EXISTENCE:
        as_it_was, is_live = attribution.of_settings(attribution.live.settings, exists=False), True
    else:
        as_it_was = attribution.of_settings(with_value(attribution.live.settings, path, value))
        is_live = same_value(value, value_at(attribution.live.settings, path))
    window = question.window
    if question.change and window.seen_at == question.change.at:
        # Only a state has shown the value. The apply that saved it may have become known since.
        window = window_of_copy(path, question.change, undone, as_it_was)
    return DeployRule(undone, as_it_was, sightings.situation).decide(Sighting(path, value, window, is_live))


def _examine_first_sight(desired: Desired, path: Path, question: Question, sightings: Sightings) -> Desired:
    """Asks about a value that replaced nothing, and corrects it wherever a write disputes it."""
    situation, provenance, name = sightings.situation, desired.provenances[path], sightings.record.function.name
    if not sightings.record.last_known.exists:
        return desired

    def is_taken_unseen(leaf: Path) -> bool:
        return nearest(desired.provenances, leaf) is provenance and bool(path or copy_at(desired, leaf))

    first_sight = FirstSight(desired, sightings.attribution(desired), situation, question.window, is_taken_unseen)
    disputes = first_sight.disputes() if sightings.record.writes else []
    is_complete = all(situation.is_complete(name, asked, question.window) for asked in paths_in_question(desired, path))
    is_overdue = situation.now - question.window.seen_at > _LONGEST_SILENT_DOUBT
    # A state's copies are too many to list one by one. `status` says that the history can't be read.
    is_unverified = bool(path) and not is_complete and (bool(situation.ledger.failure) or is_overdue)
    reason = "It was taken at first sight, and CloudTrail's history has not shown that a deploy made it."
    question = replace(question, is_unverified=is_unverified)
    updated = desired.with_question(path, _left_open(question, is_complete, situation), reason if is_unverified else "")
    for dispute in disputes:
        ruling = dispute.ruling
        if ruling.answer == "hand edit":
            edited_at = ruling.maker.at if ruling.maker else question.window.seen_at
            earlier = Provenance(
                "observed", edited_at, edited_at, reason="It was there before an edit outside a deploy."
            )
            updated = updated.put(dispute.path, dispute.earlier, earlier)
        else:
            unanswerable = replace(question, is_unverified=True, is_answered=True)
            updated = updated.with_provenance(
                dispute.path, replace(provenance, reason=ruling.reason, question=unanswerable)
            )
    return updated


def _left_open(question: Question, is_final: bool, situation: Situation) -> Question | None:
    """Gives what remains of a question. An unverified value stays on show until somebody accepts or replaces it."""
    age = situation.now - question.window.seen_at
    if question.is_unverified:
        return replace(question, is_answered=is_final or age > HISTORY_GOES_BACK)
    return None if is_final or age > _LONGEST_DOUBT_OF_A_DEPLOY else question
