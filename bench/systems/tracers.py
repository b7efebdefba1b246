"""The tracers whose cost is measured, each made by a function of no arguments."""

import logging
import os

import bolt
from bolt.observe.access_log import AccessLog


class Empty(bolt.Tracer):
    def start_rpc(self, rpc):
        pass

    def client_before_send(self, rpc):
        pass

    def client_received(self, rpc):
        pass

    def server_received(self, rpc):
        pass

    def server_send(self, rpc):
        pass


def opentelemetry(sampled=1.0):
    """The SDK records that share of the traces, and exports none."""
    # Imported here, so that the rows without a tracer do not pay for the memory.
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio

    from bolt.observe.opentelemetry import OpenTelemetryTracer

    return OpenTelemetryTracer(TracerProvider(ParentBasedTraceIdRatio(sampled)))


def prometheus():
    from bolt.observe.prometheus import PrometheusTracer

    return PrometheusTracer()


def access_log():
    """Every line is formatted and written."""
    logger = logging.Logger("access", logging.INFO)
    logger.addHandler(logging.FileHandler(os.devnull))
    return AccessLog(logger)


TRACERS = {
    "empty tracer": Empty,
    "OpenTelemetry": opentelemetry,
    "Prometheus": prometheus,
    "OpenTelemetry at 1% and Prometheus": lambda: [opentelemetry(sampled=0.01), prometheus()],
    "access log": access_log,
    "access log, off": AccessLog,
}
