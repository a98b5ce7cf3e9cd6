"""Examines the values that we take without having seen them made: a state's copies, and what a source can't give.

Such a value equals the live one, so no comparison finds fault with it. Only the history can.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from lambda_drift.core.cloudtrail.attribution import Attribution, Window
from lambda_drift.core.cloudtrail.replay import played
from lambda_drift.core.cloudtrail.write import Write
from lambda_drift.core.desired.declaration import Copied
from lambda_drift.core.desired.rule import DeployRule
from lambda_drift.core.desired.ruling import Ruling, Sighting
from lambda_drift.core.desired.situation import Situation
from lambda_drift.core.desired.state import EDITED, Desired
from lambda_drift.core.errors import Cause
from lambda_drift.core.settings.catalogue import SETTINGS
from lambda_drift.core.settings.catalogue.function import FUNCTION_SETTINGS
from lambda_drift.core.settings.diff import differences
from lambda_drift.core.settings.shapes import Records
from lambda_drift.core.settings.values import (
    OTHERS,
    Path,
    Tree,
    Unknown,
    Value,
    leaves,
    nearest,
    overlap,
    value_at,
)


@dataclass(frozen=True)
class Dispute:
    """The history speaks against a value that was taken at first sight."""

    path: Path
    ruling: Ruling
    """A hand edit, or unverified."""
    earlier: Value = EDITED
    """The value to desire instead: what the source's files give, or else what was last deployed."""


def copy_at(desired: Desired, path: Path) -> Copied | None:
    """Tells how a source holds the value, if it holds it as a copy."""
    copies = (nearest(sourced.declaration.copied, path) for sourced in desired.declarations.values())
    return next((copied for copied in copies if copied), None)


def copied_settings(desired: Desired) -> list[str]:
    """Names the settings in which a source holds a copy, leaving out the kinds of record of which it holds none."""
    names: set[str] = set()
    for sourced in desired.declarations.values():
        declaration = sourced.declaration
        names.update(path[0] for path in declaration.copied if path)
        if () in declaration.copied:
            # A tag or a reservation that was removed by hand is copied too, as an absence.
            held = {*declaration.settings, *(setting.name for setting in FUNCTION_SETTINGS if declaration.defines)}
            names.update(name for name in held if not isinstance(declaration.settings.get(name), Unknown))
    return sorted(names & SETTINGS.keys())


def paths_in_question(desired: Desired, path: Path) -> list[Path]:
    """Gives the settings that a question at this path is about. One at the root is about all that a state copies."""
    return [path] if path else [(name,) for name in copied_settings(desired)]


def is_deployed_unseen(value: Value) -> bool:
    """Tells whether a source deploys this value and can't give it, as with a code digest or a secret."""
    return isinstance(value, Unknown) and bool(value.expression or value.cause is Cause.HIDDEN)


@dataclass(frozen=True)
class FirstSight:
    """Holds the values that were taken at first sight against the function's writes."""

    desired: Desired
    attribution: Attribution
    situation: Situation
    window: Window
    is_taken_unseen: Callable[[Path], bool]
    """Tells of each path whether its value was taken at first sight."""

    def disputes(self) -> list[Dispute]:
        rule = DeployRule(self.desired, self.attribution, self.situation)
        paths = [path for path in dict.fromkeys(self._edited_paths()) if self.is_taken_unseen(path)]
        drifted = self._paths_unlike_desired if paths else []
        disputes = []
        for path in paths:
            if any(overlap(path, other) for other in drifted):
                continue
            ruling = rule.decide(Sighting(path, value_at(self._live, path), self.window))
            if ruling.answer in ("hand edit", "unverified") and (dispute := self._dispute(path, ruling, paths)):
                disputes.append(dispute)
        return disputes

    def _dispute(self, path: Path, ruling: Ruling, candidates: list[Path]) -> Dispute | None:
        suspects = self.attribution.suspects(path, self.window)
        edits = [write for write in suspects.writes if write in self._edits]
        if not edits:
            return None
        copied = copy_at(self.desired, path)
        if copied and copied.has_suggestion and not suspects.is_hidden:
            return Dispute(path, ruling, copied.suggested)
        if self._is_as_last_deployed(path):
            return None
        if suspects.is_hidden:
            certain = [edit for edit in edits if not edit.effect.only_may_write(path)]
            return self._of_hidden_value(path, ruling, certain[-1], candidates) if certain else None
        deployed, written = self._as_last_deployed
        is_other_image = deployed.get("image_uri") != self._live.get("image_uri")
        if path == ("code",) and is_other_image and not copy_at(self.desired, ("image_uri",)):
            return None  # the digest came with an image, and whether the source intends that is compared by itself
        if any(overlap(path, other) for other in written):
            return Dispute(path, ruling, value_at(deployed, path))
        # With no earlier value to go by, a write that names several settings may only have repeated this one, and
        # the last of several may have put it back.
        is_only_field = len(edits[-1].effect.paths) == 1 and len(self._edits_of(path)) == 1
        if (is_only_field or path == ("code",)) and not edits[-1].is_revert:
            return Dispute(path, ruling)
        return _unverified(path, edits[-1], "and what it was before is not known")

    def _of_hidden_value(self, path: Path, ruling: Ruling, edit: Write, candidates: list[Path]) -> Dispute | None:
        is_copy = copy_at(self.desired, path) is not None and not self._is_pinned(path)
        is_explained = any(other[0] == path[0] for other in self._paths_unlike_desired)
        is_redeployed = any(
            write.at > edit.at and played(write, self._live, self._handles).touches(path) for write in self._deploys
        )
        if is_copy and (is_explained or is_redeployed):
            return None
        is_only_one = sum(other[0] == path[0] for other in candidates) == 1
        # Of several writes, the last may have put back what the first had changed.
        is_only_write = sum(not write.effect.only_may_write(path) for write in self._edits_of(path)) == 1
        if (
            is_only_one
            and is_only_write
            and not (is_explained or is_redeployed or edit.is_revert)
            and ruling.answer == "hand edit"
        ):
            return Dispute(path, ruling)
        return _unverified(path, edit, "or a value beside it, and CloudTrail hides which")

    def _is_as_last_deployed(self, path: Path) -> bool:
        """Tells whether the deploys' requests show this very value, so that the edits have put it back."""
        deployed, written = self._as_last_deployed
        hidden = (hidden for write in self._deploys for hidden in played(write, self._live, self._handles).hidden)
        is_shown = any(overlap(path, other) for other in written) and not any(overlap(path, other) for other in hidden)
        return is_shown and not any(overlap(path, other) for other in self._paths_unlike(deployed))

    def _edits_of(self, path: Path) -> list[Write]:
        return [write for write in self._edits if played(write, self._live, self._handles).touches(path)]

    def _is_pinned(self, path: Path) -> bool:
        declared = (value_at(sourced.declaration.settings, path) for sourced in self.desired.declarations.values())
        return any(isinstance(value, Unknown) for value in declared)

    def _edited_paths(self) -> Iterator[Path]:
        """Gives each leaf that an edit can have set."""
        for write in self._edits:
            state = played(write, self._live, self._handles)
            for path in (*state.written, *state.hidden):
                value = value_at(self._live, path)
                is_added = len(path) == 2 and isinstance(SETTINGS[path[0]].shape, Records) and isinstance(value, dict)
                # A refresh adds no record to a state. So one that was made by hand has been imported on purpose.
                if path and not (is_added and write.operation.startswith(("Create", "Add"))):
                    below = (leaf for leaf, found in leaves(value, path) if not isinstance(found, Unknown))
                    yield from (
                        leaf for leaf in below if leaf[-1] != OTHERS and (value is not None or path in state.written)
                    )

    @cached_property
    def _deploys(self) -> list[Write]:
        return [write for write in self._writes if write.may_be_deploy]

    @cached_property
    def _edits(self) -> list[Write]:
        """Gives the writes that were no deploy.

        A function that was made by hand has none until a tool has taken it over.
        """
        writes = self._writes
        if writes and writes[0].creates and writes[0] not in self._deploys:
            writes = writes[writes.index(self._deploys[0]) :] if self._deploys else []
        return [write for write in writes if write not in self._deploys]

    @cached_property
    def _writes(self) -> list[Write]:
        """Gives the writes since the function was last created, oldest first.

        Where that creation is not known yet, they begin after the deletion before it.
        """
        writes = [write for write in self.attribution.in_order if write.at <= self.window.until]
        creations = (index for index, write in enumerate(writes) if write.creates)
        after_deletions = (index + 1 for index, write in enumerate(writes) if write.deletes)
        return writes[max((0, *creations, *after_deletions)) :]

    @cached_property
    def _as_last_deployed(self) -> tuple[Tree, list[Path]]:
        """Gives the live settings with every deploy's write played on them again, and the paths that those wrote."""
        settings, written = dict(self._live), []
        for write in self._deploys:
            state = played(write, settings, self._handles)
            settings = state.settings
            written += state.written
        return settings, written

    @cached_property
    def _paths_unlike_desired(self) -> list[Path]:
        return self._paths_unlike(self.desired.settings)

    def _paths_unlike(self, settings: Tree) -> list[Path]:
        found = differences(self.attribution.live.function.name, settings, self._live)
        return [difference.path for difference in found if not difference.unknown]

    @property
    def _live(self) -> Tree:
        return self.attribution.live.settings

    @property
    def _handles(self) -> dict[str, tuple[Path, ...]]:
        return self.attribution.live.handles


def _unverified(path: Path, edit: Write, rest: str) -> Dispute:
    reason = f"{edit.author.principal} wrote it outside a deploy, {rest}."
    return Dispute(path, Ruling("unverified", reason, edit, is_final=True))
