"""Sets how often Python collects garbage, for the command and the handlers alike."""

import gc

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def collect_rarely() -> None:
    """Makes collections rare.

    Sources and fleets are large trees that live to the end. At Python's default, collecting is a quarter of their cost.
    """
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
