"""What the handlers share: the monitor that their environment describes, logging and metrics."""

import os
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from aws_lambda_powertools import Logger, single_metric
from aws_lambda_powertools.metrics import MetricUnit

from lambda_drift.core.errors import DriftError, described
from lambda_drift.garbage import collected_afterwards
from lambda_drift.services.aws import Aws
from lambda_drift.services.deployment import CONFIG_VARIABLE, VARIABLES, Deployment
from lambda_drift.services.table.migrations import ITEM_FORMAT
from lambda_drift.sources.config_file import load_config
from lambda_drift.workflows.monitor import Monitor
from lambda_drift.workflows.session import Session

Event: TypeAlias = dict[str, Any]
METRICS_NAMESPACE = "LambdaDrift"

logger = Logger(service="lambda-drift")


class Context(Protocol):
    def get_remaining_time_in_millis(self) -> int: ...


def entry_point(handle: Callable[[Monitor, Any, Context], Any]) -> Callable[[Any, Context], Any]:
    def handler(event: Any, context: Context) -> Any:
        try:
            with collected_afterwards():
                return handle(_deployed_monitor().afresh(), event, context)
        except Exception as error:
            # Lambda would log the exception's own text, and its causes'.
            raise DriftError(described(error)) from None

    return handler


def deadline(monitor: Monitor, context: Context, margin: timedelta) -> datetime:
    return monitor.clock.now() + timedelta(milliseconds=context.get_remaining_time_in_millis()) - margin


def count(monitor: Monitor, metric: str, value: int) -> None:
    """No metric has a dimension per target: each would be billed."""
    with single_metric(metric, MetricUnit.Count, value, namespace=METRICS_NAMESPACE) as emitted:
        emitted.add_dimension("service", monitor.deployment.name)


def batch_response(failed_ids: list[str]) -> Event:
    return {"batchItemFailures": [{"itemIdentifier": each} for each in failed_ids]}


@cache
def _deployed_monitor() -> Monitor:
    parts = {part: os.environ[variable] for part, variable in VARIABLES.items()}
    deployment = Deployment(**parts, item_format=ITEM_FORMAT)
    config = load_config(Path(os.environ.get("LAMBDA_TASK_ROOT", "")) / os.environ[CONFIG_VARIABLE])
    return Monitor(Session(Aws(region=deployment.region), config), deployment, is_handler=True)
