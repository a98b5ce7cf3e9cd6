"""What the schedule starts: it records changes of the configuration, reads sources in S3, and queues the runs."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from lambda_drift.core.alerts.channels import alerting_channels
from lambda_drift.core.errors import DriftError
from lambda_drift.core.monitor.history import Entry
from lambda_drift.core.runs.states import MonitorState
from lambda_drift.sources.config_file import config_text
from lambda_drift.sources.yaml_tree import read_yaml
from lambda_drift.workflows.monitor import Monitor
from lambda_drift.workflows.monitoring.rebuilding import target_state
from lambda_drift.workflows.monitoring.run_queue import queue_runs
from lambda_drift.workflows.monitoring.welcome import welcome_channels
from lambda_drift.workflows.session import side_by_side
from lambda_drift.workflows.sources.followed_objects import changed_objects, follow_object


def dispatch(monitor: Monitor, sources_deadline: datetime) -> None:
    """Records the configuration, reads the changed sources in S3, and queues a run for each target."""
    store, now, earlier = monitor.store, monitor.clock.now(), monitor.store.monitor_state()
    try:
        targets, error = monitor.session.targets(), ""
    except DriftError as failure:
        targets, error = monitor.targets(), str(failure)
    routes = {channel.id: channel.routes_digest for channel in alerting_channels(monitor.config).values()}
    state = MonitorState(now, config_text(monitor.config), tuple(routes), tuple(targets), error, routes)
    # So that a target which never gets a run is seen to be overdue.
    side_by_side(partial(target_state, monitor), set(targets) - store.target_states().keys())
    store.save_monitor_state(
        state, list(_rule_changes(earlier, state, now)), welcome_channels(monitor, earlier, targets)
    )
    # States go first, so that a run finds deploys explained. One that has killed us before must not hold up the runs.
    changed = changed_objects(monitor, targets)
    for source in changed:
        if not source.may_crash and monitor.clock.now() < sources_deadline:
            follow_object(monitor, source, targets)
    queue_runs(monitor, targets)
    store.file_waiting_history(now)
    for source in changed:
        if source.may_crash:
            follow_object(monitor, source, targets)


def _rule_changes(earlier: MonitorState, state: MonitorState, now: datetime) -> Iterator[Entry]:
    if earlier.config == state.config and earlier.targets == state.targets:
        return
    before, after = _rules(earlier), _rules(state)
    for key in {**before, **after}:
        if before.get(key) != after.get(key):
            yield Entry("rules", now, None, (key,), before.get(key), after.get(key), by="the monitor's stack")


def _rules(state: MonitorState) -> dict[str, object]:
    """Gives the configuration as plain YAML, since an earlier release may have had keys that this one refuses."""
    document = read_yaml(state.config, "the configuration").value or {}
    return {**document, "targets": [str(target) for target in state.targets] or None}
