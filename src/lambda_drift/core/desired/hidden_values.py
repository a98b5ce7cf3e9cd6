"""Applies the deploy rule to a value that CloudTrail hides, which any of several writes may have made."""

from collections.abc import Sequence
from dataclasses import replace

from lambda_drift.core.cloudtrail.attribution import Suspects, have_one_author
from lambda_drift.core.desired.case import Case
from lambda_drift.core.desired.ruling import Ruling, worst
from lambda_drift.core.settings.values import Unknown


def on_hidden_value(case: Case, suspects: Suspects, rulings: list[Ruling], if_unknown: Ruling) -> Ruling:
    """Weighs the rule's answers for each suspect. `if_unknown` is its answer where the maker is not known.

    A certain writer outranks a possible one, and a deploy that may have written the value back clears nobody.
    """
    latest = _since_the_sources_own_write(case, rulings)
    ruling = _weighed(case, suspects, latest, if_unknown)
    earlier_edits = [edit for edit in _certain(case, rulings) if edit.answer == "hand edit" and edit not in latest]
    # An update of other settings gives a secret a new expression too, and need not have written the variables.
    if ruling.answer == "deploy" and earlier_edits and not _certain(case, latest):
        reason = f"CloudTrail hides whether a deploy wrote it, or {_names(earlier_edits)}."
        return Ruling("unverified", reason, ruling.maker, has_rival_makers=True)
    return ruling


def _weighed(case: Case, suspects: Suspects, rulings: list[Ruling], if_unknown: Ruling) -> Ruling:
    edits = [ruling for ruling in rulings if ruling.answer == "hand edit"]
    if certain_edits := _certain(case, edits):
        return _on_certain_edits(case, certain_edits, edits, suspects)
    if suspects.misses_a_write and not case.is_ledger_complete:
        return if_unknown
    deploys = [ruling for ruling in rulings if ruling.answer != "hand edit"]
    if not deploys:
        return _on_possible_edits(case, edits, if_unknown)
    certain_deploys = _certain(case, deploys)
    deploy = worst(certain_deploys or deploys)
    if not edits:
        return deploy
    is_edit_first = rulings.index(edits[0]) < rulings.index((certain_deploys or deploys)[-1])
    deploy, doubt = replace(deploy, has_rival_makers=True), f"whether a deploy wrote it, or {_names(edits)}"
    if deploy.answer == "settling":
        return replace(deploy, reason=f"No source shows it yet, and CloudTrail hides {doubt}.")
    if certain_deploys and not is_edit_first:
        return deploy
    is_in_changed_source = case.desired.change_at(case.sighting.path) is not None
    if case.sighting.has_alerted or (is_edit_first and not (certain_deploys or is_in_changed_source)):
        return _as_one_edit(edits)
    return Ruling("unverified", f"CloudTrail hides {doubt}.", deploy.maker, has_rival_makers=True)


def _on_certain_edits(case: Case, certain: Sequence[Ruling], edits: Sequence[Ruling], suspects: Suspects) -> Ruling:
    """Rules a hand edit, whatever else turns up. The ledger may yet show another person who wrote variables."""
    # A creation, or a tool whose source lacks the value, is no likelier a maker than a person who may have written it.
    updates = (edit for edit in certain if edit.maker and not edit.maker.creates)
    is_by_person = any(edit.is_final for edit in updates)  # only a person's write is final at once
    ruling = _as_one_edit(certain if is_by_person else edits)
    if suspects.misses_a_write and not case.is_ledger_complete:
        known = f"{_names(certain)} wrote variables outside a deploy" if is_by_person else "No source explains it"
        return Ruling("hand edit", f"{known}, and a further write's author is not known.", has_rival_makers=True)
    return replace(ruling, is_final=case.is_ledger_complete)


def _since_the_sources_own_write(case: Case, rulings: list[Ruling]) -> list[Ruling]:
    """Leaves out the writes that a deploy has overwritten.

    Where a source has a new expression for this very value, its deploy replaced whatever was there.
    """
    change = case.desired.change_at(case.sighting.path)
    if not (change and isinstance(change.value, Unknown)):
        return rulings
    own = [index for index, ruling in enumerate(rulings) if ruling.maker and case.is_tool_of(ruling.maker, change.tool)]
    if not own:
        return rulings
    return [rulings[own[-1]], *_certain(case, rulings[own[-1] + 1 :])]


def _certain(case: Case, rulings: Sequence[Ruling]) -> list[Ruling]:
    """Keeps the rulings whose maker certainly wrote the setting."""
    path = case.sighting.path
    return [ruling for ruling in rulings if ruling.maker and not ruling.maker.effect.only_may_write(path)]


def _on_possible_edits(case: Case, edits: Sequence[Ruling], if_unknown: Ruling) -> Ruling:
    """Rules on a value that people only may have written.

    They may have changed only what their requests name, and the event of the real maker may be still to come.
    """
    if case.could_be_deploy and not case.is_ledger_complete and if_unknown.answer != "hand edit":
        return if_unknown
    return _as_one_edit(edits)


def _as_one_edit(edits: Sequence[Ruling]) -> Ruling:
    """Joins the edits into one ruling, which names a maker only if one person made them all."""
    if have_one_author(edit.maker for edit in edits if edit.maker):
        return edits[-1]
    reason = f"{_names(edits)} wrote it outside a deploy. CloudTrail hides which of them."
    return Ruling("hand edit", reason, is_final=True, has_rival_makers=True)


def _names(edits: Sequence[Ruling]) -> str:
    return " or ".join(sorted({edit.maker.author.principal for edit in edits if edit.maker}))
