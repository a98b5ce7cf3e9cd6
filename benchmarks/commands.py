"""The command as a user runs it, timed from the start of its process to the end."""

import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks import peers
from benchmarks.container import UNLIMITED
from benchmarks.figures import Figure, at_least, at_most, noted, require
from benchmarks.fleet import fleet, names
from benchmarks.model import Alongside, Model, deployment_alongside, environment, modelled_aws
from lambda_drift.services.pacing import Rates
from lambda_drift_cdk.sizes import SIZES

COMMAND = str(Path(sys.executable).with_name("lambda-drift"))
UNPACED = f"""
from lambda_drift.cli import main
from lambda_drift.services.pacing import Rates
from lambda_drift.workflows.session import Session
main(obj=Session(None, None, quotas={UNLIMITED}))
"""
_LISTINGS = ("ListFunctions", "ListEventSourceMappings", "ListCodeSigningConfigs")
_IMPORT = """
import sys, time
sys.modules["awscrt"] = None  # only the command has it, and the handlers' asset does not
started = time.perf_counter()
import lambda_drift_handlers.{}
print(time.perf_counter() - started)
"""


@dataclass(frozen=True)
class Timed:
    seconds: float
    output: str
    alongside: Alongside


def run(
    command: Sequence[object], variables: dict[str, str], folder: Path, exit_codes: Sequence[int] = (0,)
) -> tuple[float, str]:
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), env=variables, cwd=folder, capture_output=True, text=True)
    seconds = time.perf_counter() - started
    require(done.returncode in exit_codes, f"{command[:4]} ended with {done.returncode}: {done.stderr or done.stdout}")
    return seconds, done.stdout


def beside_a_deployment(
    model: Model, command: Sequence[object], variables: dict[str, str], folder: Path, exit_codes: Sequence[int] = (0,)
) -> Timed:
    model.behave(quotas=True, latency=True)
    time.sleep(1)  # the quotas refill
    model.take_meters()
    with deployment_alongside(model) as alongside:
        return Timed(*run(command, variables, folder, exit_codes), alongside)


def take_snapshot(model: Model, folder: Path, *options: str) -> None:
    run([sys.executable, "-c", UNPACED, "snapshot", "-o", "desired.yaml", *options], environment(model), folder)
    few = [option for option in options if option.startswith("--function=")] or ["--function=*-00000"]
    run([COMMAND, "check", "--quick", "desired.yaml", *few], environment(model), folder)  # compiles


def timed_check(model: Model, folder: Path, functions: int, *options: str) -> Timed:
    timed = beside_a_deployment(model, [COMMAND, "check", "desired.yaml", *options], environment(model), folder)
    require(f"{functions:,} " in timed.output, f"It did not check {functions} functions: {timed.output}")
    return timed


def middle_of(runs: Sequence[Timed]) -> Timed:
    """The median time, with the deployment's calls of all the runs."""
    calls = Alongside(sum(each.alongside.calls for each in runs), sum(each.alongside.throttled for each in runs))
    return Timed(median(each.seconds for each in runs), "", calls)


def start(folder: Path) -> Iterator[Figure]:
    """--help, and the handlers' imports."""
    with modelled_aws(0) as model:
        variables = environment(model)
    main, check = (
        median(run([COMMAND, *words, "--help"], variables, folder)[0] for _ in range(9)) for words in ([], ["check"])
    )
    yield at_most("`--help`", main, 0.15, "s")
    yield noted("`check --help`", check, "s")
    imports = [
        median(float(run([sys.executable, "-c", _IMPORT.format(handler)], variables, folder)[1]) for _ in range(5))
        for handler in SIZES
    ]
    yield at_most("The slowest handler's import", max(imports), 0.5, "s")


def quick(folder: Path) -> Iterator[Figure]:
    """check --quick of 1,000 functions, beside Terraform and Cloud Custodian."""
    with modelled_aws(1000) as model:
        take_snapshot(model, folder)
        default = middle_of([timed_check(model, folder, 1000, "--quick") for _ in range(3)])
        yield at_most("`check --quick FILE`, 1,000 functions", default.seconds, 12.5, "s")
        yield default.alongside.figure()
        greedy = middle_of([timed_check(model, folder, 1000, "--quick", "--budget", "1") for _ in range(3)])
        yield noted("The same with `--budget 1`", greedy.seconds, "s")
        yield greedy.alongside.figure(has_goal=False)
        for peer, ours, which, goal in (
            (peers.custodian, greedy, "`--budget 1`", None),
            (peers.terraform, default, "default", 15),
        ):
            model.behave(quotas=False, latency=False)
            if isinstance(found := peer(folder, environment(model), 1000), str):
                yield Figure(found, "skipped")
                continue
            theirs = beside_a_deployment(model, found.command, found.variables, folder)
            read = model.take_meters().lambda_calls
            require(read["GetFunction"] >= 1000, f"{found.name} did not read every function: {read}")
            yield noted(found.name, theirs.seconds, "s")
            yield theirs.alongside.figure(has_goal=False)
            speed = f"- our speed beside it, {which}", theirs.seconds / ours.seconds
            yield at_least(*speed, goal, "x") if goal else noted(*speed, "x")


def whole(folder: Path) -> Iterator[Figure]:
    """check of every setting, on 100 functions."""
    with modelled_aws(100) as model:
        take_snapshot(model, folder)
        timed = timed_check(model, folder, 100)
        meters = model.take_meters()
        floor = meters.shared_calls / Rates().within(None).shared
        yield noted("`check FILE`, every setting, 100 functions", timed.seconds, "s")
        yield at_most("- beyond what its calls take at our share", 100 * (timed.seconds / floor - 1), 10, "%")
        listings = sum(meters.lambda_calls[listing] for listing in _LISTINGS)
        yield at_most("- shared-quota calls for each function", (meters.shared_calls - listings) / 100, 6)
        yield noted("- shared-quota calls for the target's listings", listings)
        yield timed.alongside.figure()


def named(folder: Path) -> Iterator[Figure]:
    """check of 3 named functions in an account of 5,000."""
    with modelled_aws(5000) as model:
        with_alias = next(each.name for each in fleet(100) if each.requests("create_alias"))
        plain = [each.name for each in fleet(100) if not each.requests("create_alias")][:2]
        chosen = list(dict.fromkeys([*names(1), with_alias, *plain]))[:3]
        take_snapshot(model, folder, *(f"--function={name}" for name in chosen))
        timed = middle_of([timed_check(model, folder, 3) for _ in range(3)])
        calls = model.take_meters().shared_calls
        floor = calls / Rates().within(None).shared
        yield noted("`check FILE` of 3 functions among 5,000, one with an alias", timed.seconds, "s")
        yield at_most("- shared-quota calls", calls, 32)
        yield at_most("- beyond what those take at our share", 100 * (timed.seconds / floor - 1), 25, "%")
        yield timed.alongside.figure()
