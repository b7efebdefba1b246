import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from bolt.observe.opentelemetry import OpenTelemetryTracer


class Telemetry:
    """The real SDK, with its spans kept in memory."""

    def __init__(self):
        exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
        provider.add_span_processor(SimpleSpanProcessor(exporter))
        self.tracer = OpenTelemetryTracer(provider)
        self.span = provider.get_tracer("test").start_as_current_span
        self.finished = exporter.get_finished_spans

    def of_kind(self, kind):
        spans = [span for span in self.finished() if span.kind.name == kind]
        return sorted(spans, key=lambda span: span.start_time)


@pytest.fixture
def telemetry():
    return Telemetry()
