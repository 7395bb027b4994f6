"""A loop over split words builds lists of strings and joins them."""

import tensorflow as tf

table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "cat"], [1, 2]), 0)
unknown = []


@tf.function
def f(s):
    ids, kept = [101], []
    for w in tf.strings.split(s):
        if w == "":
            continue
        i = table.lookup(w)
        if i == 0:
            unknown.append(w)
            kept.append("<unk>")
        else:
            kept.append(w)
        ids.append(i)
    ids = ids[:5] + [102]
    ids += [0] * (7 - len(ids))
    return tf.stack(ids), tf.strings.join(kept, " ")


def run():
    return [f(tf.constant(s)) for s in ("a cat sat", "a a a b c d e", "cat")], unknown
