"""Lists of records that are read whole at ever new lengths still hold the program's own records."""

import dataclasses

import tensorflow as tf

MAX_TRACES = 40


@dataclasses.dataclass
class Record:
    value: tf.Tensor
    notes: dict


def total(records):
    return sum((record.value for record in records), tf.constant(0.0))


def grow(records, n):
    before = total(records)
    for i in tf.range(n):
        records.append(Record(tf.cast(i, tf.float32), {"seen": 1}))
    return before


def drop_first(records, n):
    before = total(records)
    records.append(Record(before, {"seen": 2}))
    del records[0]
    return before


def keep_large(records, n):
    records[:] = [record for record in records if record.value > -1]
    return total(records)


def newest_notes(records, n):
    total(records)
    return records[-1].notes["seen"], records.pop().value


def pick(records, n):
    total(records)
    picked.append(records[n].notes)


picked = []


def run():
    seen = []
    for step in (grow, drop_first, keep_large, newest_notes, pick):
        compiled, records, mine = tf.function(step), [], []
        for call in range(12):
            new = [Record(tf.constant(float(call)), {"seen": 0}) for _ in range(2)]
            mine += new
            records += new
            seen.append(compiled(records, tf.constant(1)))
        for record in mine:
            record.notes["seen"] += 10
            record.value += 100
        seen.append([(record.value, record.notes["seen"]) for record in records])
    return seen, [notes["seen"] for notes in picked]
