"""The length of a Hypothesis test: short and seeded, unless `FUZZ_EXAMPLES` asks for that many new choices."""

import os

from hypothesis import HealthCheck, settings


def fuzz(examples):
    return settings(
        max_examples=int(os.environ.get("FUZZ_EXAMPLES", examples)),
        derandomize="FUZZ_EXAMPLES" not in os.environ,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
