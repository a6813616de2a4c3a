"""Each route's figures in Prometheus's text format."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from pipeline.services.results.figures import by_method, errors_of
from pipeline.services.service import Service

# All are gauges: they describe the logs that one run read, and fall when a log is deleted.
_HELP = {
    "requests": "Requests in the period.",
    "errors": "Requests in the period that got a 5xx or no answer.",
    "responses": "Requests in the period by status code, which is 0 for no answer.",
    "latency_seconds": "Percentiles of latency over the period.",
    "period_start_timestamp_seconds": "When the run's first request was logged.",
    "period_end_timestamp_seconds": "When the run's last request was logged.",
}
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def metrics(services: Sequence[Service], period: Mapping[str, str] | None) -> str:
    samples: dict[str, dict[str, float]] = {name: {} for name in _HELP}

    def count(name: str, labels: str, value: int | None) -> None:
        if value is not None:
            samples[name][labels] = samples[name].get(labels, 0) + value

    # Services with one template are one series: their counts add up, and the busiest has the say.
    for service in sorted(services, key=lambda service: -service["requests"]):
        application = _labels(application=service["application"])
        for method, own in by_method(service).items():
            labels = f"{application},{_labels(route=service['template'], method=method)}"
            count("requests", labels, own["requests"])
            count("errors", labels, errors_of(own))
            for status, requests in own["statuses"].items():
                count("responses", f"{labels},{_labels(code=status)}", requests)
            for rank, ms in (("50", own["p50_ms"]), ("95", own["p95_ms"]), ("99", own["p99_ms"])):
                if ms is not None:
                    series = f"{labels},{_labels(percentile=rank)}"
                    samples["latency_seconds"].setdefault(series, round(ms / 1000, 9))
        for edge, time in (period or {}).items():
            seconds = datetime.fromisoformat(time).timestamp()
            samples[f"period_{edge}_timestamp_seconds"][application] = seconds
    return "".join(_family(name, values) for name, values in samples.items() if values)


def _labels(**labels: str) -> str:
    return ",".join(f'{name}="{value.translate(_ESCAPES)}"' for name, value in labels.items())


def _family(name: str, values: dict[str, float]) -> str:
    metric = f"access_log_{name}"
    lines = (f"{metric}{{{labels}}} {value}\n" for labels, value in sorted(values.items()))
    return f"# HELP {metric} {_HELP[name]}\n# TYPE {metric} gauge\n{''.join(lines)}"
