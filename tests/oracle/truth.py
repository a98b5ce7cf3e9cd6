"""What really happened in a timeline, and which of it no evidence can show. docs/limits.md states each such case."""

from datetime import timedelta

from tests.oracle.settings import ATTACHMENTS, CHOICES, CONFIGURATION, EXISTENCE, VARIABLES


class Truth:
    def __init__(self, pipeline):
        """It covers the writes from now on."""
        self._pipeline, self._function = pipeline, pipeline.function
        self._first, self._deploys_before = len(self._function.writes), pipeline.deploys

    def hand_edits(self):
        """Gives the settings that differ from what the team means. Only a person can have made them differ."""
        function, intended = self._function, self._pipeline.intended
        if not (function.exists and intended):
            return {EXISTENCE} if function.exists or intended else set()
        return {setting for setting in CHOICES if function.live[setting] != intended[setting]}

    def is_stray(self):
        """Tells whether the function exists though nobody means it to. It may be held against its former self."""
        return self._function.exists and not self._pipeline.intended

    def authors(self, setting):
        """Gives the roles of the value's maker and of the people who wrote it again. An attachment can have several."""
        writes, maker = self._writes, self._function.maker(setting)
        since = writes if setting in ATTACHMENTS or maker not in writes else writes[writes.index(maker) :]
        # A certain writer outranks a possible one. And a deploy's value that was read as a person's keeps that author.
        was_deployed_so = self.is_blurred(setting) and maker.changed[setting] in self._deployed_values(setting)[1:]
        if setting in VARIABLES and (was_deployed_so or not maker.sent <= set(VARIABLES)):
            return {write.by.role for write in writes if write.is_by_hand and write.sent & set(VARIABLES)}
        if setting in VARIABLES:  # no request shows that it had another value in between
            since = [*since, *(write for write in writes if (setting, maker.changed[setting]) in write.changed.items())]
        return {write.by.role for write in since if write.is_by_hand and {setting, EXISTENCE} & write.sent}

    def may_have_alerted(self, setting):
        """Tells whether the setting was written by hand at some time, or can't be told from one that was."""
        is_edited = any(write.is_by_hand and {setting, EXISTENCE} & write.sent for write in self._writes)
        return is_edited or self.is_blurred(setting)

    # What the monitor can't tell

    def looks_edited(self, setting):
        """Tells whether a value that the team means has the same evidence as a hand edit.

        That is so where a person wrote it first, and all that the monitor is shown of the deploy is a copy or a repeat.
        """
        maker = self._function.maker(setting)
        if setting == EXISTENCE and not self._pipeline.has_function():
            return maker.is_by_hand  # and a refresh has dropped it from the state
        if maker is None or self._pipeline.states_intent(setting):
            return False
        # No request shows that a variable had another value in between.
        live, edits = self._function.live[setting], [write for write in self._writes if write.is_by_hand]
        was_edited_so = setting in VARIABLES and any((setting, live) in edit.changed.items() for edit in edits)
        is_repeated = (maker.is_by_hand or was_edited_so) and (
            self._pipeline.deploys > self._deploys_before or setting == EXISTENCE
        )
        return is_repeated or self.is_blurred(setting)

    def is_blurred(self, setting):
        """Tells whether a person and a deploy may both have written this variable before a run could judge either.

        CloudTrail hides variables, and does not show whether an update of other settings wrote them too.
        """
        if setting not in VARIABLES:
            return False
        runs_before = self._function.account.runs_before
        configuring = [write for write in self._writes if write.sent & set(CONFIGURATION)]
        edited_in = {runs_before(write.at) for write in configuring if write.is_by_hand}
        return any(
            runs_before(write.at) <= run <= runs_before(self._judged_after(write))
            for write in configuring
            if not write.is_by_hand
            for run in edited_in
        )

    def _judged_after(self, write):
        """Gives when a deploy's source told of it. A new stack is not read until further operations have ended."""
        told_at = [told for told in self._pipeline.told_at if told > write.at] or [write.at]
        return told_at[-1] if EXISTENCE in write.changed else told_at[0]

    def has_deploy_that_no_source_shows(self):
        """Tells whether only CloudTrail tells of a deploy: it has no source, or the next replaces that unread."""
        is_replaced = self._pipeline.deploys - self._deploys_before > 1 and not self._pipeline.tells_at_once
        return self._pipeline.source is None or is_replaced

    def was_copied_before_first_sight(self, setting):
        """Tells whether a state held this edit when the monitor first saw the function. One note covers all such."""
        runs_before, maker = self._function.account.runs_before, self._function.maker(setting)
        created_in = {runs_before(write.at) for write in self._deploys_of(EXISTENCE, self._writes)}
        return self._pipeline.has_copied_live(setting) and runs_before(maker.at) in created_in

    def is_raced(self, setting):
        """Tells whether a person replaced a deploy's value so soon that its event can be taken for the maker's."""
        edits = [write.at for write in self._writes if write.is_by_hand and setting in write.changed]
        deploys = [write.at for write in self._deploys_of(setting, self._writes)]
        return any(timedelta(0) < edit - deploy < timedelta(seconds=30) for edit in edits for deploy in deploys)

    def traceable_edits(self, *, has_history=True):
        """Gives the hand edits of which there is some evidence."""
        return {
            setting
            for setting in self.hand_edits()
            if self._pipeline.states_intent(setting) or self._is_traceable(setting, has_history)
        }

    def _is_traceable(self, setting, has_history):
        function, pipeline = self._function, self._pipeline
        if self.is_blurred(setting) and not function.maker(setting).sent <= set(VARIABLES):
            return False
        if self._is_as_last_deployed(setting):
            return False
        if not (self._deploys_of(setting, self._writes) and function.live[setting] in self._deployed_values(setting)):
            return True
        # It undoes a deploy, perhaps before any reading. That deploy shows only in a state or in its own request.
        if pipeline.copies(setting):
            return True
        is_vouched_for = pipeline.is_trusted or (pipeline.tells_at_once and setting != EXISTENCE)
        return has_history and is_vouched_for and not self.is_blurred(setting)

    def _is_as_last_deployed(self, setting):
        """If a hand edit is so, what the team means now was first written by hand, and no deploy has ever shown it."""
        return setting != EXISTENCE and self._function.live[setting] == self._deployed_values(setting)[-1]

    def _deployed_values(self, setting):
        return [None, *(write.changed[setting] for write in self._deploys_of(setting, self._function.writes))]

    def _deploys_of(self, setting, writes):
        return [write for write in writes if setting in write.changed and not write.is_by_hand]

    # What `check` can't tell, which has no earlier reading

    def is_traceable_without_a_reading(self, setting):
        if self._pipeline.states_intent(setting):
            return True
        is_unshown = self._is_as_last_deployed(setting) and not self._pipeline.copies(setting)
        return not (setting in (*VARIABLES, *ATTACHMENTS) or is_unshown)

    def looks_edited_without_a_reading(self, setting):
        """Tells whether a person wrote a value that the source does not state, though it is the one that is meant."""
        written = set(VARIABLES) if setting in VARIABLES else {setting}
        is_written = any(write.is_by_hand and written & write.sent for write in self._writes)
        return is_written and not self._pipeline.states_intent(setting)

    @property
    def _writes(self):
        return self._function.writes[self._first :]
