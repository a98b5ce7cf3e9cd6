"""What runs inside one handler's process, in place of Lambda's runtime."""

import ctypes
import io
import os
import resource
import sys
import threading
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any, Literal

from lambda_drift.core.identity import Target
from lambda_drift.garbage import collected_afterwards
from lambda_drift.services.aws import Aws
from lambda_drift.services.clock import Clock
from lambda_drift.services.cloudtrail import Trail
from lambda_drift.services.deployment import Deployment
from lambda_drift.services.lambda_.api import LambdaApi
from lambda_drift.services.pacing import Pacer, Purpose, Rates, pace
from lambda_drift.sources.config_file import read_config
from lambda_drift.workflows.monitor import Monitor
from lambda_drift.workflows.session import Session
from lambda_drift_cdk.names import Handler
from lambda_drift_cdk.sizes import SIZES, size_of

UNLIMITED = Rates(1e6, 1e6, 1e6, 1e6, 1e6)
_MEGABYTES_A_CORE = 1769
_CPU_PERIOD = 0.02


@dataclass(frozen=True)
class Conditions:
    waits: Literal["real", "skipped"] = "real"
    """A skipped wait moves the clock instead. All other time passes as it does."""
    cpu: Literal["whole", "lambda"] = "lambda"
    """Lambda gives a handler a share of a core, by its memory."""
    quotas: Rates = Rates()  # noqa: RUF009


@dataclass(frozen=True)
class Invoked:
    handler: Handler
    started_at: float
    seconds: float
    """By the handler's clock."""
    ahead: float
    """Of that clock, at the end."""
    cpu_seconds: float
    peak_megabytes: float
    """Of the process so far."""
    log: str
    result: Any


class _Clock(Clock):
    def __init__(self, *, skips: bool) -> None:
        self._skipped, self._set_by, self._skips, self.lock = 0.0, 0.0, skips, threading.RLock()

    @property
    def ahead(self) -> float:
        return self._skipped + self._set_by

    def set_ahead(self, seconds: float) -> None:
        self._set_by = seconds - self._skipped

    def monotonic(self) -> float:
        return time.monotonic() + self._skipped

    def seconds(self) -> float:
        return time.time() + self.ahead

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.seconds(), UTC)

    def sleep(self, seconds: float) -> None:
        if not self._skips:
            return time.sleep(seconds)
        with self.lock:
            self._skipped += seconds
        return None


class _SkippingPacer(Pacer):
    def __init__(self, rate: float, burst: int, clock: _Clock) -> None:
        super().__init__(rate, burst, clock.monotonic, clock.sleep)
        self._clock = clock

    def wait(self) -> None:
        with self._clock.lock:  # or waits that overlap would be added up
            super().wait()


@dataclass(frozen=True)
class _SkippingSession(Session):
    clock: _Clock

    def api(self, target: Target, purpose: Purpose = "command") -> LambdaApi:
        def make() -> LambdaApi:
            api, rates = LambdaApi(self.aws_in(target), target, UNLIMITED), self.rates(purpose)
            shared, function, policy = (
                _SkippingPacer(rate, rates.burst, self.clock)
                for rate in (rates.shared, rates.get_function, rates.get_policy)
            )
            pace(api.client, shared, GetFunction=function, GetPolicy=policy)
            return api

        return self.kept((target, purpose), make)

    def trail(self, target: Target) -> Trail:
        def make() -> Trail:
            trail = Trail(self.aws_in(target), target.region, UNLIMITED.lookup_events, self.clock)
            pace(trail._client, _SkippingPacer(self.quotas.lookup_events, 1, self.clock))
            return trail

        return self.kept((target, Trail), make)


@dataclass(frozen=True)
class _Context:
    clock: Clock
    ends_at: datetime

    def get_remaining_time_in_millis(self) -> int:
        return int((self.ends_at - self.clock.now()).total_seconds() * 1000)


class Container:
    def __init__(
        self, handler: Handler, variables: dict[str, str], deployment: Deployment, config: str, conditions: Conditions
    ) -> None:
        os.environ.clear()
        os.environ.update(variables)
        self._handler, self._log, skips = handler, io.StringIO(), conditions.waits == "skipped"
        self._clock = _Clock(skips=skips)
        with redirect_stdout(self._log):  # the logger keeps the stream that it finds
            self._handle = import_module(f"lambda_drift_handlers.{handler}").handle
        session = (_SkippingSession if skips else Session)(
            Aws(), read_config(config, "lambda-drift.yaml"), self._clock, conditions.quotas
        )
        self._monitor = Monitor(session, deployment, is_handler=True)
        share = size_of(handler, session.config).megabytes / _MEGABYTES_A_CORE
        if conditions.cpu == "lambda" and share < 1:
            stall = self._clock.sleep if skips else _stall_every_thread
            threading.Thread(target=self._ration_cpu, args=(share, stall), daemon=True).start()

    @classmethod
    def serve(cls, pipe: Connection, *arguments: Any) -> None:
        container = cls(*arguments)
        pipe.send("ready")
        while True:
            pipe.send(container.invoke(*pipe.recv()))

    def invoke(self, payload: object, ahead: float) -> Invoked:
        clock = self._clock
        clock.set_ahead(ahead)
        started_at, cpu = clock.seconds(), time.process_time()
        context = _Context(clock, clock.now() + timedelta(seconds=SIZES[self._handler].seconds))
        with redirect_stdout(self._log), collected_afterwards():
            result = self._handle(self._monitor.afresh(), payload, context)
        seconds, cpu, log = clock.seconds() - started_at, time.process_time() - cpu, self._log.getvalue()
        self._log.seek(0)
        self._log.truncate()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Invoked(self._handler, started_at, seconds, clock.ahead, cpu, peak, log, result)

    def _ration_cpu(self, share: float, stall: Callable[[float], None]) -> None:
        """After each period, stalls the process until the CPU that it used is within its share."""
        while True:
            began, used = self._clock.monotonic(), time.process_time()
            time.sleep(_CPU_PERIOD)
            if (debt := (time.process_time() - used) / share - (self._clock.monotonic() - began)) > 0:
                stall(debt)


def _stall_every_thread(seconds: float) -> None:
    ctypes.PyDLL(None).usleep(int(seconds * 1e6))  # a call through PyDLL keeps the interpreter lock
