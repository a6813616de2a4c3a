"""Requests that say nothing about an application's routes: 404s, scanners and junk."""

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.services.routes.shapes import Row
from pipeline.services.routes.summary import not_found

_LONGEST_URL = 2_000

# No route looks like these, even on a server that answers 200 to everything.
_ATTACK = (
    r"(?i)(?:^|/)(?:\.\.|%2e%2e|\.%2e)(?:[/;\\]|%2f|%5c|$)|\.\.(?:%2f|%5c|\\)|%00|\\x[01][0-9a-f]"
    r"|^(?:/[\w-]+)?/\.(?:env|git|svn|hg|aws|ssh|htaccess|htpasswd|ds_store|vscode|idea)\b"
    r"|/etc/passwd|\$(?:\{|%7b)jndi|eval-stdin\.php"
)
# What scanners try on every host. A site that really runs it has much of it, or serves it.
_PROBE = (
    r"(?i)/(?:wp-(?:login|admin|config|includes|content)|xmlrpc\.php|phpmyadmin|pma/|phpinfo"
    r"|cgi-bin/|boaform|hnap1|phpunit|shell\.php|administrator/|manager/html|owa/|autodiscover)"
    r"|^/[\w.-]+\.(?:bak|sql|old)$"
)
_PROBE_SHARE = 0.1


def real_rows(summary: pa.Table) -> list[Row]:
    """The rows to learn from."""
    rows = summary.filter(~not_found(summary))
    if len(rows) == 0:
        return []
    sizes = pc.binary_length(rows["url"]).to_numpy()
    keep = (sizes > 0) & (sizes <= _LONGEST_URL)
    keep &= ~pc.match_substring_regex(rows["url"], _ATTACK).to_numpy()
    probes = pc.match_substring_regex(rows["url"], _PROBE).to_numpy()
    served = rows["served"].to_numpy() > 0
    if served.any():
        runs_it = (served & probes).any()
    else:
        runs_it = probes.sum() >= max(_PROBE_SHARE * len(rows), 10)
    rows = rows.filter(keep if runs_it else keep & ~probes)
    return list(map(Row, *(rows[name].to_pylist() for name in Row._fields)))
