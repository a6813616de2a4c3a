"""Running Services, and writing logs for it."""

import json
from pathlib import Path

from pipeline import Services, load
from tests.support.jobs import REPOSITORY, Published, build

SAMPLE = REPOSITORY / "data" / "access.log"


class Found(Published):
    def __init__(self, out):
        super().__init__(out)
        self.services = json.loads((self.out / "services.json").read_text())
        self.report = (self.out / "report.html").read_text()
        self.results = load(self.out)

    @property
    def templates(self):
        return {service["template"] for service in self.services}

    @property
    def labels(self):
        fields = ("application", "template", "name", "requests")
        return sorted([service[name] for name in fields] for service in self.services)

    def contents(self):
        totals = {name: self.stats[name] for name in ("requests", "rejected", "delimiters")}
        return totals, self.services, sorted(self.rows("assignments")), self.scores


def find(logs, out, **options):
    build(Services(logs=str(logs), out=str(out), **options))
    return Found(out)


def line(url, method="GET", status=200, seconds=0.02, client="203.0.113.9"):
    request = f'"{method} {url} HTTP/1.1" {status} 512 "-" "Agent/1.0" {seconds:.3f}'
    return f"{client} - - [12/Mar/2026:10:00:00 +0000] {request}\n"


def write(path: Path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(lines))
    return path
