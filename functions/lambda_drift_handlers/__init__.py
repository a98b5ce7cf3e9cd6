"""The monitor's Lambda entry points."""

from lambda_drift.garbage import collect_rarely

collect_rarely()  # before a handler's imports, which gain from it too
