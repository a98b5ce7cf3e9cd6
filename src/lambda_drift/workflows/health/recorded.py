"""Words and grades the checks of `status` that come from the table: runs, access, events, sources and deliveries.

The table is the only evidence of what the monitor's roles may do. `core.health.overdue` says when something is late.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime

from lambda_drift.core.alerts.channels import alerting_channels
from lambda_drift.core.alerts.outbox import is_older
from lambda_drift.core.health.checks import Check
from lambda_drift.core.health.health import ChannelHealth, Health
from lambda_drift.core.health.overdue import LATE_AFTER, is_recent, is_silent
from lambda_drift.core.identity import Target
from lambda_drift.core.runs.journal import DISTRUSTED_FOR, NewValue
from lambda_drift.core.runs.states import TargetState
from lambda_drift.core.runs.workers import sweep_workers
from lambda_drift.core.scope import Scope
from lambda_drift.reports.next_steps import command
from lambda_drift.reports.wording import counted, duration_text, time_text
from lambda_drift.services.table.items import format_mismatch
from lambda_drift.workflows.health.advice import KEY_POLICY, log_command
from lambda_drift.workflows.monitor import Monitor
from lambda_drift.workflows.sources.followed_objects import IMPORTED, S3

_AFTER_A_RUN = "Look again after the next run."


def health(monitor: Monitor, scope: Scope | None = None, key_id: str = "") -> Health:
    """Checks the monitor by its table, and reads nothing else.

    `key_id` is that of the current fingerprint key, if the caller has read the key.
    """
    store, now, states = monitor.store, monitor.clock.now(), monitor.store.target_states()
    outbox = store.outbox()
    waiting = Counter(item.labels.get("channel") for item in outbox)
    late = Counter(item.labels.get("channel") for item in outbox if is_older(item.key, now - LATE_AFTER))
    recorded = Health(
        now,
        monitor.deployment.stack,
        monitor.config,
        store.monitor_state(),
        tuple(states.get(target, TargetState(target, now)) for target in monitor.targets(scope)),
        (*store.sources(S3).values(), *store.sources(IMPORTED).values()),
        tuple(
            ChannelHealth(store.channel_state(name), waiting[name], late[name])
            for name in alerting_channels(monitor.config)
        ),
        store.backlog(),
    )
    return replace(recorded, checks=(*_checks(monitor, recorded, key_id), *_check_roles(monitor, recorded, states)))


def _checks(monitor: Monitor, recorded: Health, key_id: str) -> Iterator[Check]:
    if error := recorded.monitor.error:
        mend = "Deploy the monitor in the organization's management account or a delegated one, or list the accounts."
        yield _blind_spot("The monitor's accounts", error, mend)
    if mismatch := format_mismatch(monitor.deployment.item_format):
        yield Check("Release", "warning", "`import`, `accept` and `snooze` are refused from here.", mismatch)
    yield _check_schedule(recorded)
    yield _check_fingerprints(monitor, recorded, key_id)
    for state in recorded.targets:
        yield _check_last_run(monitor, recorded, state)
        yield _check_read_access(monitor, state)
        yield _check_kms_access(monitor, state)
        if state.journal.last_miss:
            yield _check_journal(state, state.journal.last_miss, recorded.at)
        if state.completed_at:
            yield from _check_evidence(monitor, state)
    for source in recorded.sources:
        if source.error:
            mend = "Correct the source, or let the monitor read it: its bucket and its key must allow that too."
            yield _blind_spot(f"Source {source.label}", source.error, mend)
    for channel in recorded.channels:
        yield _check_deliveries(monitor, channel)


def _blind_spot(name: str, detail: str, mend: str) -> Check:
    """Gives a failure through which drift can go unnoticed."""
    return Check(name, "failed", detail, mend, alarm="Unchecked", hides_drift=True)


def _check_schedule(recorded: Health) -> Check:
    backlog, config = recorded.backlog, recorded.config
    if backlog is None or not is_recent(backlog, config, recorded.at):
        return Check("Schedule", "ok", "No run has lately had to wait for longer than one period.")
    detail = (
        f"The monitor is not keeping to it: a run waited {duration_text(backlog.waited)} for a free worker, "
        f"and one is due every {duration_text(config.schedule)}."
    )
    mend = (
        f"Raise `concurrency`, which is {sweep_workers(config)}, or lengthen `schedule`. "
        "Lambda's concurrency limit in the monitor's account must leave room for that many."
    )
    return _blind_spot("Schedule", detail, mend)


def _check_fingerprints(monitor: Monitor, recorded: Health, key_id: str) -> Check:
    name = "Stored variables"
    if not (stale := sum(state.keys.functions_under_another_key(key_id) for state in recorded.targets)):
        return Check(name, "ok", "All are under the current fingerprint key.")
    detail = f"The fingerprint key has changed, so edits to the variables of {counted(stale, 'function')} go unnoticed."
    mend = (
        f"Run `{command('rekey', monitor.option)}` before the secret changes again, and turn off its rotation. "
        "Or put its old value back."
    )
    return _blind_spot(name, detail, mend)


def _check_last_run(monitor: Monitor, recorded: Health, state: TargetState) -> Check:
    name, config, now = f"Last run in {state.target}", recorded.config, recorded.at
    mend = f"`{command('audit', monitor.option)}` starts one now. If that fails, see {log_command(monitor, 'sweep')}."
    if is_silent(state, config, now):
        since = time_text(state.completed_at or state.added_at)
        detail = f"There has been no complete run since {since}. One is due every {duration_text(config.schedule)}."
        schedule = f"See that the schedule is enabled in EventBridge, and {log_command(monitor, 'dispatch')}."
        return _blind_spot(name, detail, f"{schedule} {mend}")
    if state.completed_at is None:  # no alarm, since a new target has some time to start
        return Check(name, "failed", "None has completed yet.", mend, hides_drift=True)
    detail = f"It completed {duration_text(now - state.completed_at)} ago, with {counted(state.functions, 'function')}."
    if state.overdue:
        mend = "Raise `budget`, or lengthen `full_read`, in the configuration."
        return _blind_spot(name, f"{detail} Overdue for a full read: {state.overdue:,}.", mend)
    return Check(name, "ok", detail)


def _check_journal(state: TargetState, miss: NewValue, now: datetime) -> Check:
    name = f"CloudTrail's history in {state.target}"
    misses = counted(state.journal.misses, "change")
    detail = f"It has missed {misses}, the last in {miss.function}, found at {time_text(miss.seen_at)}."
    if not state.journal.is_distrusted(now):
        return Check(name, "ok", f"{detail} It is relied on again.")
    until = time_text(miss.seen_at + DISTRUSTED_FOR)
    mend = f"There is nothing to do. Until {until}, the monitor reads more instead of relying on it."
    return Check(name, "warning", detail, mend)


def _check_read_access(monitor: Monitor, state: TargetState) -> Check:
    name = f"The monitor's read access in {state.target}"
    failures = [f"Nothing can be read: {state.error}."] if state.error else []
    failures += [problem for problem in state.problems if problem not in state.kms_problems]
    failures += state.source_problems
    if failures:
        mend = (
            f"For what is denied: deploy again to restore {_roles(monitor, state)}, and look for a Deny in a service "
            "control policy, a permissions boundary or the function's own policy. Throttling passes, or needs a lower "
            "`budget`."
        )
        return _blind_spot(name, "\n".join(failures), mend)
    if state.completed_at is None:
        return Check(name, "not_checked", "It has not completed a run there.", _AFTER_A_RUN)
    return Check(name, "ok", "No read failed in its last run.")


def _check_kms_access(monitor: Monitor, state: TargetState) -> Check:
    name = f"The monitor's KMS access in {state.target}"
    if state.kms_problems:
        return _blind_spot(name, "\n".join(state.kms_problems), f"{KEY_POLICY}, for {_roles(monitor, state)}.")
    if state.error or state.completed_at is None:
        return Check(name, "not_checked", "Its last run did not get that far.", _AFTER_A_RUN)
    return Check(name, "ok", "It was refused no variables in its last run.")


def _check_evidence(monitor: Monitor, state: TargetState) -> Iterator[Check]:
    """Checks the two ways in which the monitor learns who wrote what, and what it had to take on trust."""
    target = state.target
    if missed_at := state.events.missed_at:
        detail = (
            f"They have stopped, although a trail is logging: none came for a change at {time_text(missed_at)}, "
            "or since. Changes are noticed only on the schedule."
        )
        rule = "the stack's rule" if target == monitor.home else "the forwarding rule of the members' template"
        mend = (
            f"See that {rule} is deployed and enabled there, and {log_command(monitor, 'event')}. "
            "This ends with the first run after any change's event arrives."
        )
        yield Check(f"Events from {target}", "failed", detail, mend, alarm="Unchecked")
    else:
        yield Check(f"Events from {target}", "ok", "None is known to be missing.")
    yield _check_lookups(monitor, state)
    if state.unverified:
        detail = f"{counted(state.unverified, 'unverified value')}: taken as desired, with no proof of a deploy."
        mend = f"`{command('findings', monitor.option)}` lists them. Accept or revert each."
        yield Check(f"Desired state in {target}", "warning", detail, mend)


def _check_lookups(monitor: Monitor, state: TargetState) -> Check:
    name = f"Lookups in {state.target}"
    if not state.lookup_failure:
        return Check(name, "ok", "None failed in its last run.")
    detail = f"{state.lookup_failure}. Without CloudTrail's history, a hand edit can pass for a deploy."
    mend = (
        f"If it is denied, deploy again to restore {_roles(monitor, state)}, and look for a service control policy "
        f"that denies it in {state.target.api_region}. If it is throttled, another tool is using the account's two "
        "lookups a second."
    )
    return _blind_spot(name, detail, mend)


def _check_roles(monitor: Monitor, recorded: Health, states: Mapping[Target, TargetState]) -> Iterator[Check]:
    """Gives what is wrong with the runs over each account's roles, although its regions' runs complete."""
    config, now = recorded.config, recorded.at
    users = (state for state in recorded.targets if state.uses_roles and not is_silent(state, config, now))
    for iam in sorted({state.target.iam for state in users} & states.keys()):
        state, name = states[iam], f"Roles in {iam.account}"
        if state.error:
            yield _blind_spot(name, f"None is checked: {state.error}.", "Restore or delete the item.")
        elif is_silent(state, config, now):
            detail = f"No run has read them since {time_text(state.completed_at or state.added_at)}."
            yield _blind_spot(name, detail, f"See {log_command(monitor, 'sweep')}.")
        elif state.lookup_failure:
            yield _check_lookups(monitor, state)


def _roles(monitor: Monitor, state: TargetState) -> str:
    is_member = state.target.account != monitor.deployment.account
    return f"the role {monitor.config.member_role}" if is_member else "the monitor's roles"


def _check_deliveries(monitor: Monitor, channel: ChannelHealth) -> Check:
    name, error = f"Deliveries to {channel.state.id}", channel.state.error
    if not (channel.late or (channel.waiting and error)):
        return Check(name, "ok", "None is overdue.")
    detail = f"{counted(channel.waiting, 'message')} undelivered: {error or 'no reason recorded'}."
    mend = f"They go once the channel works. See {log_command(monitor, 'deliver')}."
    return Check(name, "failed", detail, mend, alarm="Undelivered" if channel.late else None)
