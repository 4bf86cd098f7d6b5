"""A drift report in Prometheus's text format, for node_exporter's textfile collector."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime

from .drift import Data, is_complete, problems_of


def as_metrics(report: Data, moment: datetime) -> str:
    """Return the report's counts, whether they are complete, and the time of the run. No user's text is in them."""
    by_status = {f'{{status="{status}"}}': count for status, count in report["counts"].items()}
    problems = sum(map(len, problems_of(report).values()))
    statuses = [entry["status"] for entry in report.get("objects", {}).values()]
    differing = {"": len(statuses) - statuses.count("in_sync")}
    return "".join(
        [
            _gauge("guests", "Guests by status.", by_status),
            _gauge("clusters", "Clusters whose objects are not as declared.", differing) if statuses else "",
            _gauge("problems", "Declared protections that do not work.", {"": problems}),
            _gauge("not_backed_up_guests", "Guests that no backup job covers.", {"": len(report["not_backed_up"])}),
            _gauge("success", "1 if the run could look at everything, else 0.", {"": int(is_complete(report))}),
            _gauge("last_run_timestamp_seconds", "When the run ended.", {"": int(moment.timestamp())}),
        ]
    )


def _gauge(suffix: str, meaning: str, by_labels: Mapping[str, int]) -> str:
    name = f"steady_proxmox_drift_{suffix}"
    samples = "".join(f"{name}{labels} {value}\n" for labels, value in by_labels.items())
    return f"# HELP {name} {meaning}\n# TYPE {name} gauge\n{samples}"
