"""Sets how often Python collects garbage, for the command and the handlers alike."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def collect_rarely() -> None:
    """Makes collections rare.

    Sources and fleets are large trees that live to the end. At Python's default, collecting is a quarter of their cost.
    """
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


@contextmanager
def collected_afterwards() -> Iterator[None]:
    """Collects at the end. Otherwise a warm handler would hold the fleets of many earlier invocations."""
    try:
        yield
    finally:
        gc.collect()
