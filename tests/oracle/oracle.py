"""Plays a timeline, and holds what the monitor says against who really made each value."""

import io
import logging
from contextlib import chdir, contextmanager, redirect_stdout
from tempfile import TemporaryDirectory

from tests.oracle.account import author_of, repeatable
from tests.oracle.function import PEOPLE
from tests.oracle.pipelines import File
from tests.oracle.settings import EXISTENCE, VARIABLES, setting_of
from tests.oracle.stories import watched
from tests.oracle.timelines import Lookups
from tests.oracle.truth import Truth

_PEOPLES_ROLES = {person.role for person in PEOPLE.values()}


class BrokenPromise(AssertionError):
    def __init__(self, promise, details):
        super().__init__(f"{promise}: {details}")
        self.promise = promise


def broken_promise(timeline):
    """Gives the first promise that the monitor breaks in this timeline, or None."""
    with _apart():
        try:
            Oracle(timeline).play()
        except BrokenPromise as broken:
            return broken
    return None


@contextmanager
def _apart():
    logging.disable(logging.WARNING)
    try:
        with TemporaryDirectory() as folder, chdir(folder), repeatable(), redirect_stdout(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _require(is_kept, promise, details):
    if not is_kept:
        raise BrokenPromise(promise, details)


class Oracle:
    def __init__(self, timeline):
        self.timeline = timeline
        tool = next((tool for tool in ("Terraform", "Pulumi") if tool in timeline.source), "")
        options = {"via": f"cloudshell-{tool.lower()}"} if tool and timeline.is_from_cloudshell else {}
        self.account, self.function, self.pipeline = watched(
            timeline.source,
            timeline.at_first,
            is_deployed=timeline.at_first is not None,
            has_trail=timeline.has_trail,
            **options,
        )
        self.account.lookup_lag = timeline.history_lag * 60
        self.truth = Truth(self.pipeline)
        self._did_lookups_fail = any(step != Lookups("working") for step in timeline.steps if isinstance(step, Lookups))

    def play(self):
        account = self.account
        for step in self.timeline.steps:
            step.play(self.pipeline)
        account.wait_for_run()
        account.wait(minutes=31)
        if account.lookups != "working" or account.events_under_way:
            self._check_nothing_hides()
            account.lookups = "working"
            account.wait(minutes=45)
        shown = account.json("findings")
        self._check_findings(shown["findings"], shown["unverified"])
        self._check_alerts(shown["findings"])
        self._check_history()
        self._check_command()

    def _check_nothing_hides(self):
        """Every wait has ended, and the evidence is not complete."""
        if edits := self.truth.traceable_edits(has_history=False):
            shown = self.account.json("findings")
            entries = [*(each for each in shown["findings"] if each["state"] == "open"), *shown["unverified"]]
            if any("a hand edit can pass for a deploy" in note for note in shown["notes"]):
                edits = {setting for setting in edits if not self.truth.was_copied_before_first_sight(setting)}
            unshown = self._unshown(edits, entries)
            _require(not unshown, "A hand edit is open or unverified", f"{unshown} is not in {_listed(entries)}")

    def _check_findings(self, findings, unverified):
        """The evidence is complete."""
        truth, listed = self.truth, _listed([*findings, *unverified])
        blurred = [each for each in unverified if truth.is_blurred(setting_of(each["setting"]))]
        needless = [
            each for each in unverified if each not in blurred and setting_of(each["setting"]) not in truth.hand_edits()
        ]
        _require(not needless, "Nothing stays unverified", listed)
        _require(all(each["state"] == "open" for each in findings), "Nothing stays settling", listed)
        unshown = self._unshown(truth.traceable_edits(), [*findings, *blurred])
        _require(not unshown, "Every hand edit is open", f"{unshown} is not in {listed}")
        for finding in findings:
            setting, author = setting_of(finding["setting"]), author_of(finding)
            if setting in truth.hand_edits():
                _require(author in (None, *truth.authors(setting)), "An author is the right one", listed)
                is_named = setting not in VARIABLES and not self._did_lookups_fail
                _require(author or not is_named, "An author whom the history names is given", listed)
            else:
                # The findings of a function that has gone missing stay as they were.
                is_left_over = EXISTENCE in truth.hand_edits() and (truth.is_stray() or truth.may_have_alerted(setting))
                _require(is_left_over or truth.looks_edited(setting), "Only hand edits are open", listed)

    def _unshown(self, edits, entries):
        shown = {setting_of(entry["setting"]) for entry in entries}
        return set() if shown and (self.truth.is_stray() or EXISTENCE in shown) else edits - shown

    def _check_alerts(self, findings):
        heard, last_transitions = self.account.heard(), {}
        _require(all(" " in line for line in heard), "A deploy posts no notice", heard)
        is_blind = self._did_lookups_fail and self.truth.has_deploy_that_no_source_shows()
        for alert in self.account.alerts():
            finding = alert["finding"]
            is_edit = self.truth.may_have_alerted(setting_of(finding["setting"]))
            _require(is_edit or is_blind, "A deploy alerts nobody", heard)
            is_open = last_transitions.get(finding["id"], "resolved") != "resolved"
            _require(is_open == (alert["transition"] != "opened"), "A finding opens once before it ends", heard)
            last_transitions[finding["id"]] = alert["transition"]
        told = {finding for finding, transition in last_transitions.items() if transition != "resolved"}
        _require(told == {finding["id"] for finding in findings}, "Alerts tell what is open", heard)

    def _check_history(self):
        changes = self.account.json("history")["changes"]
        listed = [(each["setting"], author_of(each), each["decision"]) for each in changes]
        # A file can be replaced before a run reads it. Nothing then sets its script's writes apart from a person's.
        unclear = ("no drift", "deployed", "superseded") if self.truth.may_have_alerted(EXISTENCE) else ("no drift",)
        kept = [entry for entry in listed if not (isinstance(self.pipeline, File) and entry[2] in unclear)]
        kept = [entry for entry in kept if not self._may_name_an_earlier_writer(setting_of(entry[0]))]
        _require(all(author in (None, *_PEOPLES_ROLES) for _, author, _ in kept), "History blames no deploy", listed)

    def _may_name_an_earlier_writer(self, setting):
        """An entry keeps the author of its alert, which went out before the person's own write was known."""
        return self.truth.is_raced(setting) or (self._did_lookups_fail and self.truth.may_have_alerted(setting))

    def _check_command(self):
        """`check` has the source and the history, and knows nothing of what the monitor has seen."""
        if not (self.function.exists and self.pipeline.has_function() and self.pipeline.source):
            return
        report = self.account.json("check", self.pipeline.source)
        subjects = [*report["functions"], *report["roles"]]
        drifted = {setting_of(each["setting"]) for subject in subjects for each in subject["drift"]}
        unchecked = {setting_of(each["setting"]) for subject in subjects for each in subject["not_checked"]}
        edits, details = self.truth.hand_edits(), f"it finds {drifted or 'no drift'}"
        traceable = {setting for setting in edits if self.truth.is_traceable_without_a_reading(setting)}
        _require(traceable <= drifted | unchecked, "`check` passes no hand edit", details)
        is_fair = all(map(self.truth.looks_edited_without_a_reading, drifted - edits))
        _require(is_fair, "`check` blames no deploy", details)
        # To `check`, the script that applies a file is like a person. So it outranks one who only may have written.
        outranked = VARIABLES if isinstance(self.pipeline, File) else ()
        drift = (each for subject in subjects for each in subject["drift"] if each["setting"] not in outranked)
        authors = set(map(author_of, drift))
        _require(authors <= {None, *_PEOPLES_ROLES}, "`check` names no deploy as an author", f"it names {authors}")


def _listed(findings):
    return [(each["setting"], each["state"], author_of(each), each["reason"]) for each in findings]
