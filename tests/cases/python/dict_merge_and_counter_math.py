"""Dict union, Counter arithmetic and set algebra update state around a tensor branch."""

import collections

import tensorflow as tf


class Book:
    def __init__(self):
        self.latest, self.counts, self.names = {}, collections.Counter(), set()

    @tf.function
    def note(self, **values):
        self.latest |= {k: v if v > 0 else -v for k, v in values.items()}
        self.counts += collections.Counter(values.keys())
        self.counts.update({"calls": 1})
        fresh = values.keys() - self.names
        self.names |= fresh
        name, _ = self.counts.most_common(1)[0]
        return name, len(fresh), dict.fromkeys(sorted(self.names), 0) | self.latest


def run():
    book, c = Book(), tf.constant
    out = [book.note(a=c(1.0)), book.note(b=c(-2.0), a=c(3.0)), book.note(b=c(1.0))]
    return out, list(book.counts.items()), sorted(book.names)
