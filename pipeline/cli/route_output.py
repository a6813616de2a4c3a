"""What `tfidf route` prints."""

import json
import os
import sys
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.strings import unpack
from pipeline.services.logs.urls import printable
from pipeline.services.results.routing import ServiceResults
from pipeline.services.service import UNMATCHED, UNMATCHED_NAME

_BATCH_BYTES = 1 << 22


def route(
    results: ServiceResults, urls: Sequence[str], application: str | None, as_json: bool
) -> None:
    """Print a line for each of `urls`, or for each line of standard input if there are none."""
    answers = [
        {"application": s["application"], "template": s["template"], "name": s["name"]}
        for s in results.services
    ]
    answers.append({"application": "", "template": UNMATCHED, "name": UNMATCHED_NAME})
    templates = pa.array([f"\t{a['template']}\t{a['name']}\n" for a in answers])
    batches = [pa.array(map(os.fsencode, urls), pa.binary())] if urls else _input_lines()
    opening = "["
    for batch in batches:
        indices = np.mod(results.route_indices(batch, application), len(answers))
        texts = printable(batch)
        if as_json:
            for url, index in zip(texts.to_pylist(), indices.tolist(), strict=True):
                sys.stdout.write(opening + json.dumps({"url": url, **answers[index]}))
                opening = ",\n "
        else:
            data, offsets = unpack(pc.binary_join_element_wise(texts, templates.take(indices), ""))
            sys.stdout.buffer.write(data[: offsets[-1]].tobytes())
        sys.stdout.flush()
    if as_json:
        print("[]" if opening == "[" else "]")


def _input_lines() -> Iterator[pa.Array]:
    """Whatever whole lines have arrived, so that `tail -f` gets its answers at once."""
    rest = b""
    while (arrived := os.read(sys.stdin.fileno(), _BATCH_BYTES)) or rest:
        whole, _, rest = (rest + (arrived or b"\n")).rpartition(b"\n")
        if lines := list(filter(bytes.strip, whole.removeprefix(b"\xef\xbb\xbf").splitlines())):
            yield pa.array(lines, pa.binary())
