"""Reading only what CloudTrail says was written, in a fleet with stacks, roles, rules and log groups."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.commands import COMMAND, Timed, beside_a_deployment, middle_of, take_snapshot
from benchmarks.container import Conditions
from benchmarks.cost import bill
from benchmarks.figures import Figure, at_most, noted, require
from benchmarks.fleet import Request, fleet, names
from benchmarks.model import Model, deployment_alongside, environment, lookups_alongside, modelled_aws
from benchmarks.stack import Stack

_LAMBDA_ALONE = ("--config", "lambda-alone.yaml")
_OUR_OWN = ("dynamodb", "sqs", "secretsmanager", "sts")
_EDITS: list[tuple[str, Request]] = [
    ("UpdateFunctionConfiguration", {"Timeout": 899}),
    ("UpdateFunctionConfiguration", {"MemorySize": 2048}),
    ("UpdateFunctionConfiguration", {"Environment": {"Variables": {"DEBUG": "1"}}}),
    ("UpdateFunctionCode", {"S3Bucket": "artifacts", "S3Key": "hotfix.zip"}),
    ("PutFunctionConcurrency", {"ReservedConcurrentExecutions": 0}),
    ("AddPermission", {"StatementId": "open", "Action": "lambda:InvokeFunction", "Principal": "*"}),
    ("CreateFunctionUrlConfig", {"AuthType": "NONE"}),
    ("PutFunctionEventInvokeConfig", {"MaximumRetryAttempts": 1}),
    ("PutRuntimeManagementConfig", {"UpdateRuntimeOn": "FunctionUpdate"}),
    ("PutFunctionRecursionConfig", {"RecursiveLoop": "Allow"}),
]


@contextmanager
def _account(folder: Path, functions: int, *, is_surrounded: bool = True) -> Iterator[Model]:
    (folder / _LAMBDA_ALONE[1]).write_text("watch: []")
    with modelled_aws(0) as model:
        model.add_fleet_with_stacks(functions)
        if is_surrounded:
            model.add_surroundings(functions)
        yield model


def _edit_ten(model: Model, functions: int) -> set[str]:
    plain = [function.name for function in fleet(functions) if not function.attachments]
    edited = plain[:: len(plain) // len(_EDITS)][: len(_EDITS)]
    for name, (operation, request) in zip(edited, _EDITS, strict=True):
        model.write("alice", "console", operation, {"FunctionName": name} | request, time.time())
    return set(edited)


def _check(model: Model, folder: Path, snapshot: str, edited: set[str], *options: str) -> Timed:
    command = [COMMAND, "check", snapshot, "--journal", "--format=json", *options]
    timed = beside_a_deployment(model, command, environment(model), folder, exit_codes=(1,))
    functions = json.loads(timed.output)["functions"]
    drifted = [function for function in functions if function["status"] != "in_sync"]
    require({function["name"] for function in drifted} == edited, f"It reported {len(drifted)} functions.")
    require(all(drift["changed_by"] for function in drifted for drift in function["drift"]), "An author is missing.")
    require(not any(function["not_checked"] for function in functions), "It left settings out.")
    return timed


def journal(folder: Path) -> Iterator[Figure]:
    """check --journal of every setting of 1,000 functions, 10 of them edited: in a quiet account, and in a busy one."""
    with _account(folder, 1000) as model:
        take_snapshot(model, folder, *_LAMBDA_ALONE)
        (folder / "desired.yaml").rename(folder / "of-lambda.yaml")
        take_snapshot(model, folder)
        edited = _edit_ten(model, 1000)
        for what, snapshot, options, goal in (
            ("`check --journal`: every Lambda setting of 1,000 functions", "of-lambda.yaml", _LAMBDA_ALONE, 15),
            ("The same with roles, log groups and push triggers", "desired.yaml", (), 30),
        ):
            timed = middle_of([_check(model, folder, snapshot, edited, *options) for _ in range(3)])
            yield at_most(what, timed.seconds, goal, "s")
            yield timed.alongside.figure()
    with _account(folder, 1000, is_surrounded=False) as model:
        model.add_busy_day(1000, 5000)
        take_snapshot(model, folder, *_LAMBDA_ALONE)
        edited = _edit_ten(model, 1000)
        for age, what in ((timedelta(hours=1), "an hour"), (timedelta(hours=24), "a day")):
            (folder / "aged.yaml").write_text(_aged((folder / "desired.yaml").read_text(), age))
            with lookups_alongside(model):
                timed = _check(model, folder, "aged.yaml", edited, *_LAMBDA_ALONE)
            yield noted(f"5,000 writes a day and half the lookup quota, with a snapshot {what} old", timed.seconds, "s")
            yield timed.alongside.figure()


def _aged(snapshot: str, age: timedelta) -> str:
    return re.sub(r"\d{4}-\d\d-\d\dT[\d:]{8}Z(?= )", f"{datetime.now(UTC) - age:%Y-%m-%dT%H:%M:%SZ}", snapshot)


def journal_large(folder: Path) -> Iterator[Figure]:
    """check --journal of every Lambda setting of 10,000 functions, 10 of them edited."""
    with _account(folder, 10_000, is_surrounded=False) as model:
        take_snapshot(model, folder, *_LAMBDA_ALONE)
        timed = _check(model, folder, "desired.yaml", _edit_ten(model, 10_000), *_LAMBDA_ALONE)
        yield at_most("`check --journal`: every Lambda setting of 10,000 functions", timed.seconds, 120, "s")
        yield timed.alongside.figure()


def journal_runs(folder: Path) -> Iterator[Figure]:
    """A scheduled run over 1,000 functions with all that surrounds them: unchanged, and all drifted. And the bill."""
    with _account(folder, 1000) as model, Stack(model) as stack:
        stack.adopt()
        yield from _run_at_rest(stack, "unchanged", 0.25)
        yield from bill(stack, 1000, 5, Conditions())  # in real time, since the services' waits overlap
        for index, name in enumerate(names(1000)):
            operation, request = _EDITS[0] if index % 2 else _EDITS[-1]
            stack.write("alice", "cli", operation, FunctionName=name, **request)
        yield from _run_at_rest(stack, "drifted", 0.3)
        require(len(model.found_at()) == 1000, f"It found {len(model.found_at())} of the edits.")


def _run_at_rest(stack: Stack, state: str, goal: float) -> Iterator[Figure]:
    stack.run_unmeasured(3)  # until the last 15 minutes of the history count as searched
    stack.model.take_meters()
    with deployment_alongside(stack.model) as alongside:
        [run] = stack.run_schedule()
    calls = stack.model.take_meters().calls
    watched = sum(count for (service, _), count in calls.items() if service not in _OUR_OWN)
    yield noted(f"A scheduled run over 1,000 {state} functions", run.seconds, "s")
    yield at_most("- calls to all watched services, for each function", watched / 1000, goal)
    yield noted("- with those to the monitor's own table and queue", calls.total() / 1000)
    yield at_most("- peak memory", run.peak_megabytes, 512, "MB")
    yield alongside.figure()
