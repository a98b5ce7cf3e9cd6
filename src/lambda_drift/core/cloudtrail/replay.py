"""Plays a write's effect onto a tree of settings."""

from dataclasses import dataclass, field
from functools import cached_property

from lambda_drift.core.cloudtrail.effects import Effect
from lambda_drift.core.cloudtrail.record_edits import RecordEdit
from lambda_drift.core.cloudtrail.write import Write
from lambda_drift.core.errors import Cause
from lambda_drift.core.identity import LATEST
from lambda_drift.core.live.reading import statement_handle
from lambda_drift.core.live.responses import Handles
from lambda_drift.core.settings.canonical import free_key
from lambda_drift.core.settings.catalogue import SETTINGS
from lambda_drift.core.settings.catalogue.surroundings import LOG_GROUP, SURROUNDINGS
from lambda_drift.core.settings.record_pairing import stem
from lambda_drift.core.settings.shapes import Records
from lambda_drift.core.settings.triggers import trigger_key
from lambda_drift.core.settings.values import (
    OTHERS,
    Path,
    PathSet,
    Tree,
    Unknown,
    Value,
    is_unknown_for,
    leaves,
    value_at,
    with_value,
)

_OUTLIVING = ("event_sources", *(setting.name for setting in SURROUNDINGS))
"""What outlives its function, and so is there when that is made again."""


@dataclass
class Played:
    """Holds a tree of settings after a write, and the paths that the write touched."""

    settings: Tree
    """The settings after the write. Where its value is hidden, they keep the old one."""
    handles: Handles
    written: list[Path]
    hidden: list[Path]
    supplied: list[Path] = field(default_factory=list)
    """The records that were there already, and that the write would have added otherwise."""
    spared: tuple[str, ...] = ()
    """The settings that a new function finds as they are."""

    def touches(self, path: Path) -> bool:
        if path and path[0] in self.spared:
            return False
        return self._touched.overlaps(path)

    def hides(self, path: Path) -> bool:
        return self._hidden.covers(path)

    def puts(self, path: Path) -> bool:
        """Tells whether the write gave all that is at the path, and not only a part."""
        return self._put.covers(path)

    # Thousands of findings can ask about one write. They do so only after it has been played to its end.

    @cached_property
    def _touched(self) -> PathSet:
        return PathSet((*self.written, *self.hidden))

    @cached_property
    def _hidden(self) -> PathSet:
        return PathSet(self.hidden)

    @cached_property
    def _put(self) -> PathSet:
        return PathSet((*self.written, *self.supplied))

    def put(self, path: Path, value: Value) -> None:
        if is_unknown_for(value, Cause.HIDDEN):
            self.hidden.append(path)
            return
        for below, leaf in leaves(value):
            if is_unknown_for(leaf, Cause.HIDDEN):
                self.hidden.append((*path, *below))
                value = with_value(value, below, value_at(self.settings, (*path, *below)))
        self.written.append(path)
        self.settings = with_value(self.settings, path, value)

    def records(self, setting: str) -> Tree:
        found = self.settings.get(setting)
        return {key: record for key, record in found.items() if key != OTHERS} if isinstance(found, dict) else {}


def played(write: Write, settings: Tree, handles: Handles) -> Played:
    """Gives the settings as the write would leave them."""
    state, effect = Played(settings, dict(handles), [], []), write.effect
    for path, value in effect.values.items():
        if path:
            state.put(path, value)
        elif value is not None:
            state.spared = _OUTLIVING
            kept = {*_OUTLIVING, *(path[0] for path in effect.values if path)}
            state.put((), value | {name: settings[name] for name in kept if name in settings})
    for setting in effect.clears:
        _clear_qualifier(state, setting, write.qualifier)
        state.written += _gone_with(setting, write.qualifier, handles)
    for handle, records in effect.records.items():
        _write_records(state, effect, handle, records)
    # A bucket's known notifications take their own records, before a new one looks for a record to replace.
    for edit in sorted(effect.edits, key=lambda edit: (edit.kind != "put", edit.handle not in handles)):
        if effect.row == "log_group":
            _edit_log_group(state, edit)
        else:
            _edit_records(state, effect.row, edit)
    return state


def _clear_qualifier(state: Played, setting: str, qualifier: str) -> None:
    """Removes the setting's records that lie on the qualifier."""
    for key, record in state.records(setting).items():
        lies_on = record.get("qualifier", LATEST) if setting == "permissions" and isinstance(record, dict) else key
        if lies_on == qualifier:
            state.put((setting, key), None)


def _write_records(state: Played, effect: Effect, handle: str, records: list[Value]) -> None:
    """Updates the fields of the record behind the handle, or else replaces all that the handle stands for."""
    # A handle can also stand for what a record was before it was replaced.
    known = sorted(state.handles.get(handle, ()), key=lambda path: value_at(state.settings, path) is None)
    if effect.changed_fields is None or not known or _is_retargeted(state, known[0], records[0]):
        _replace_records(state, effect.row, handle, records)
        return
    current, *former = known
    _set_fields(state, current, {name: records[0].get(name) for name in effect.changed_fields})
    if effect.may_move_record:
        state.written += former


def _gone_with(setting: str, qualifier: str, handles: Handles) -> list[Path]:
    """Gives the paths at which the qualifier's records were, even if the settings have lost them already."""
    if setting != "permissions":
        return [(setting, qualifier)]
    return [
        path
        for handle, paths in handles.items()
        if handle.startswith(statement_handle(qualifier, ""))
        for path in paths
    ]


def _is_retargeted(state: Played, path: Path, record: Tree) -> bool:
    """Tells whether the update puts the record on another qualifier, and so under another key."""
    old = value_at(state.settings, path)
    return isinstance(old, dict) and old.get("qualifier") != record.get("qualifier")


def _replace_records(state: Played, setting: str, handle: str, records: list[Value]) -> None:
    shape = SETTINGS[setting].shape
    assert isinstance(shape, Records) and shape.key
    for path in state.handles.pop(handle, ()):
        # Two statements can say the same. But a record that is gone may still have the handle of an earlier one.
        if value_at(state.settings, path) is None or not any(path in paths for paths in state.handles.values()):
            state.put(path, None)
    paths = []
    for record in (other for other in records if not isinstance(other, Unknown)):
        existing = state.records(setting)
        key = next((key for key, other in existing.items() if _is_same_record(setting, other, record)), None)
        paths.append((setting, key or free_key(shape.key(record), existing)))
        state.put(paths[-1], record)
    if paths:
        state.handles[handle] = tuple(paths)


def _is_same_record(setting: str, one: Value, other: Tree) -> bool:
    """Tells whether both are one record.

    A function has one trigger for a source, so one that is deleted and made again keeps its place.
    """
    if setting == "event_sources" and isinstance(one, dict) and "source" in other:
        return one.get("source") == other["source"] and trigger_key(one) == trigger_key(other)
    return bool(one == other)


def _edit_records(state: Played, setting: str, edit: RecordEdit) -> None:
    if edit.kind == "put":
        _put_record(state, setting, edit)
        return
    for path in state.handles.get(edit.handle, ()):
        if edit.kind == "change":
            _set_fields(state, path, edit.fields)
        elif path not in (*state.supplied, *state.written):  # a bucket's new list keeps what it has just put
            state.put(path, None)


def _put_record(state: Played, setting: str, edit: RecordEdit) -> None:
    """Adds or replaces a record.

    A field that the call does not give is Unknown in the edit, and stays as it is, or unknown in a new record.
    """
    shape = SETTINGS[setting].shape
    assert isinstance(shape, Records) and shape.key
    record = {name: value for name, value in edit.fields.items() if value is not None}
    path = _path_of_put(state, setting, edit, shape.key(record))
    for former in state.handles.get(edit.handle, ()):
        if former != path and not edit.handle.endswith("/"):  # it called another alias; a notification may have no id
            state.put(former, None)
    path = path or (setting, free_key(shape.key(record), state.records(setting)))
    if isinstance(value_at(state.settings, path), dict):
        given = {
            name: value
            for name, value in edit.fields.items()
            if is_unknown_for(value, Cause.HIDDEN) or not isinstance(value, Unknown)
        }
        _set_fields(state, path, given)
        state.supplied.append(path)
    else:
        state.put(path, record)
    state.handles[edit.handle] = (path,)
    for handle in edit.further_handles:
        state.handles[handle] = tuple(dict.fromkeys([*state.handles.get(handle, ()), path]))


def _path_of_put(state: Played, setting: str, edit: RecordEdit, key: str) -> Path | None:
    """Finds the record that a put replaces: by its handle or, for a notification, among those of its bucket.

    Failing that, it is one with the same key that has no handle of its own, since it was gone before any reading.
    """
    is_of_bucket = "bucket" in edit.fields
    handles = (edit.handle, *edit.further_handles) if is_of_bucket else (edit.handle,)
    paths = [path for handle in handles for path in state.handles.get(handle, ())]
    if edit.handle not in state.handles:
        paths += [path for path in _without_own_handle(state, setting, edit) if stem(path[1]) == key]
    fitting = [path for path in paths if stem(path[1]) == key or key.endswith("@?")]
    free = [path for path in fitting if path not in (*state.supplied, *state.written)]
    record = {name: value for name, value in edit.fields.items() if value is not None}
    return next((path for path in free if value_at(state.settings, path) == record), free[0] if free else None)


def _without_own_handle(state: Played, setting: str, edit: RecordEdit) -> list[Path]:
    known = {path for handle, paths in state.handles.items() if handle not in edit.further_handles for path in paths}
    return [(setting, key) for key in state.records(setting) if (setting, key) not in known]


def _set_fields(state: Played, path: Path, fields: Tree) -> None:
    if isinstance(value_at(state.settings, path), dict):
        for name, value in fields.items():
            state.put((*path, name), value)


def _edit_log_group(state: Played, edit: RecordEdit) -> None:
    path, group = ("log_group",), state.settings.get("log_group")
    if not isinstance(group, dict):
        if edit.kind != "change":
            state.put(
                path, {name: value for name, value in edit.fields.items() if value} if edit.kind == "put" else None
            )
    elif group.get("name", edit.fields["name"]) == edit.fields["name"]:
        # Lambda makes a deleted group again at its next use, so where there is one, a deletion has reset it.
        reset = dict.fromkeys(LOG_GROUP.by_name) if edit.kind == "remove" else {}
        _set_fields(state, path, reset | edit.fields)
