"""From a logged request target and host to an application and a URL."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# The application of requests that name no host.
DEFAULT_APPLICATION = "default"
# Servers refuse request lines past 8 to 64 KB.
LONGEST_URL = 65_536
_LONGEST_HOST = 260

_HOST = r"^(?:[a-z0-9\x{80}-\x{10ffff}][\w.\x{80}-\x{10ffff}-]*|\[[0-9a-f:.]+\])(?::\d+)?$"
_ADDRESS = r"^(?:[\d.]+|\[.*\])(?::\d+)?$"
_ABSOLUTE = r"(?i)^[a-z][a-z0-9+]*://(?:[^/?#]*@)?(?P<host>[^/?#]*)(?P<url>.*)"
# Without a scheme, `example.com/a` names a host but `index.php/a` does not.
_SCHEMELESS = r"(?i)^(?P<host>(?:(?:[a-z0-9-]+\.)+[a-z]{2,}|localhost)(?::\d+)?)(?P<url>/.*)"
_SCRIPT = r"(?i)\.(?:php|aspx?|jsp|cgi|do|html?)$"
_RELATIVE = r"^(?:\*|[A-Za-z][\w~%]*(?:(?:[-_.|;:][\w~%]+)+(?:[/?]\S*)?|[/?]\S*))$"
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\udc80-\udcff]")


def printable(values: pa.Array) -> pa.Array:
    """Binary `values` as strings, with control characters and invalid bytes percent-encoded."""
    text = values.view(pa.string())
    data = np.frombuffer(values.buffers()[2] or b"", np.uint8)
    if not len(data) or (data.min() >= 0x20 and data.max() < 0x7F):
        return text
    # Arrow matches binary values byte by byte, so this spells out valid UTF-8.
    is_odd = pc.invert(pc.match_substring_regex(values, _PRINTABLE_UTF8))
    mended = [
        _UNPRINTABLE.sub(_percent_encoded, value.decode(errors="surrogateescape"))
        for value in values.filter(is_odd).to_pylist()
    ]
    return pc.replace_with_mask(text, is_odd, pa.array(mended, pa.string()))


_PRINTABLE_UTF8 = (
    r"^(?:[ -~]|(?:[\xc2-\xdf]|\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|(?:[\xe1-\xec\xee\xef]"
    r"|\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf])[\x80-\xbf])*$"
)


def _percent_encoded(character: re.Match[str]) -> str:
    return f"%{ord(character[0]) & 0xFF:02X}"


def split_targets(targets: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The host that each target names, or null, and its path and query."""
    hosts = pa.nulls(len(targets), pa.string())
    is_other = pc.invert(pc.starts_with(targets, "/"))
    if not is_other.true_count:
        return hosts, targets
    other_hosts, other_urls = _split_absolute(targets.filter(is_other))
    return (
        pc.replace_with_mask(hosts, is_other, other_hosts),
        pc.replace_with_mask(targets, is_other, other_urls),
    )


def _split_absolute(targets: pa.Array) -> tuple[pa.Array, pa.Array]:
    # Nearly all are `scheme://host/path`, which a split takes apart far faster than a regex.
    parts = pc.split_pattern(targets, "/", max_splits=3)
    if pc.min(pc.list_value_length(parts)).as_py() == 4:
        scheme, gap, host, path = (pc.list_element(parts, index) for index in range(4))
        origins = pc.unique(pc.binary_join_element_wise(scheme, gap, host, "/"))
        if pc.all(pc.match_substring_regex(origins, r"^[a-z]+://[^?#@]*$")).as_py():
            return host, pc.binary_join_element_wise("", path, "/")
    schemeless = pc.extract_regex(targets, _SCHEMELESS)
    is_script = pc.match_substring_regex(pc.struct_field(schemeless, "host"), _SCRIPT)
    found = pc.coalesce(
        pc.extract_regex(targets, _ABSOLUTE), pc.if_else(is_script, None, schemeless)
    )
    urls = pc.replace_substring_regex(
        pc.struct_field(found, "url"), r"^/?", "/", max_replacements=1
    )
    return pc.struct_field(found, "host"), pc.coalesce(urls, targets)


def normalise_hosts(hosts: pa.Array) -> pa.Array:
    """Hosts in lower case, without a default port or a final dot; null for what is no host."""
    hosts = pc.utf8_lower(pc.utf8_trim_whitespace(hosts))
    hosts = pc.replace_substring_regex(hosts, r"\.?(?::(?:80|443)?)?$", "", max_replacements=1)
    is_short = pc.less_equal(pc.binary_length(hosts), _LONGEST_HOST)
    return pc.if_else(pc.and_(pc.match_substring_regex(hosts, _HOST), is_short), hosts, None)


def is_address(hosts: pa.Array) -> pa.Array:
    return pc.match_substring_regex(hosts, _ADDRESS).fill_null(False)


def is_url(urls: pa.Array) -> pa.Array:
    """A path, `*`, or one word with a delimiter in it, such as `shop.invoice.7.pay`."""
    found = pc.starts_with(urls, "/")
    if found.false_count:
        others = urls.filter(pc.invert(found))
        is_relative = pc.match_substring_regex(others, _RELATIVE)
        found = pc.replace_with_mask(found, pc.invert(found), is_relative)
    return pc.and_(found, pc.less_equal(pc.binary_length(urls), LONGEST_URL))
