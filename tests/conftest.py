import os

from bench.telemetry import NO_TELEMETRY

os.environ.update(NO_TELEMETRY)
