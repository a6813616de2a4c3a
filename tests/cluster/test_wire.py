"""The lines that Hadoop sorts, and the sharing of work among tasks. No Java needed."""

from collections import Counter

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.core.engines.hadoop import wire
from pipeline.core.engines.hadoop.sizing import count_tasks, deal_out

seeded = settings(derandomize=True, deadline=None, database=None)


@seeded
@given(st.integers(0, 2**31 - 1))
def test_a_key_hashes_to_its_partition(partition):
    key = wire.key_of(partition)
    as_java_does = (31 ** len(key) + sum(b * 31**i for i, b in enumerate(reversed(key)))) % 2**32
    assert (as_java_does, wire.partition_of(key)) == (partition, partition)
    assert key.split() == [key]


@seeded
@given(st.lists(st.text(), min_size=1))
def test_any_text_travels_as_one_line(terms):
    rows = pa.table({"term": terms, "count": range(len(terms))})
    (value,) = wire.encode_rows(rows)
    assert not set(value) & set(b"\r\n\t")
    assert wire.decode_rows(value) == rows


def test_many_rows_travel_as_short_lines_in_order():
    rows = pa.table({"noise": np.random.default_rng(0).random(2_000_000)})
    values = list(wire.encode_rows(rows))
    assert max(map(len, values)) < 6 << 20
    assert pa.concat_tables(map(wire.decode_rows, values)) == rows


@seeded
@given(st.integers(1, 5000), st.integers(0, 1 << 40), st.none() | st.integers(1, 1 << 30))
def test_no_reducer_is_idle_or_has_two_partitions_more_than_another(units, size, task_bytes):
    tasks = count_tasks(units, size, task_bytes)
    loads = Counter(partition % tasks for partition in range(units))
    assert len(loads) == tasks
    assert max(loads.values()) - min(loads.values()) <= 1


def test_tasks_grow_with_the_input():
    splits = [1, 4, 32, 32768]
    assert [count_tasks(count, count << 25, None) for count in splits] == [1, 2, 5, 2048]


@seeded
@given(st.lists(st.integers(1, 1000), min_size=1), st.integers(1, 20))
def test_mappers_loads_differ_by_at_most_one_item(sizes, tasks):
    shares = deal_out(sizes, min(tasks, len(sizes)))
    assert sorted(index for share in shares for index in share) == list(range(len(sizes)))
    loads = [sum(sizes[index] for index in share) for share in shares]
    assert min(loads) > 0
    assert max(loads) - min(loads) <= max(sizes)
