"""Requests that say nothing about an application's routes: 404s, scanners and junk."""

import re

import pyarrow as pa

from pipeline.routes.shapes import Row
from pipeline.routes.summary import not_found

_LONGEST_URL = 2_000

# No route looks like these, even on a server that answers 200 to everything.
_ATTACK = re.compile(
    r"(?i)(?:^|/)(?:\.\.|%2e%2e|\.%2e)(?:[/;\\]|%2f|%5c|$)|\.\.(?:%2f|%5c|\\)|%00|\\x[01][0-9a-f]"
    r"|^(?:/[\w-]+)?/\.(?:env|git|svn|hg|aws|ssh|htaccess|htpasswd|ds_store|vscode|idea)\b"
    r"|/etc/passwd|\$(?:\{|%7b)jndi|eval-stdin\.php"
)
# What scanners try on every host. A site that really runs it has much of it, or serves it.
_PROBE = re.compile(
    r"(?i)/(?:wp-(?:login|admin|config|includes|content)|xmlrpc\.php|phpmyadmin|pma/|phpinfo"
    r"|cgi-bin/|boaform|hnap1|phpunit|shell\.php|administrator/|manager/html|owa/|autodiscover)"
    r"|^/[\w.-]+\.(?:bak|sql|old)$"
)
_PROBE_SHARE = 0.1


def real_rows(summary: pa.Table) -> list[Row]:
    """The rows to learn from."""
    columns = [summary[name].to_pylist() for name in Row._fields]
    rows = [
        Row(*fields)
        for missing, *fields in zip(not_found(summary).tolist(), *columns, strict=True)
        if not missing and 0 < len(fields[0]) <= _LONGEST_URL and not _ATTACK.search(fields[0])
    ]
    probes = {row for row in rows if _PROBE.search(row.url)}
    has_statuses = any(row.served for row in rows)
    if any(row.served for row in probes) or (
        not has_statuses and len(probes) >= max(_PROBE_SHARE * len(rows), 10)
    ):
        return rows
    return [row for row in rows if row not in probes]
