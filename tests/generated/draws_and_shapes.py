"""The forms that draw random numbers or read shapes, which `grammar` adds to its own.

No op has a seed of its own, since in a tensor loop its numbers need not be eager's.
"""

TOPICS = ["random", "shape"]

EXPRESSIONS = {
    "real": [
        (3, "<random>tf.random.normal([])"),
        "<random>tf.random.uniform([], -1.0, 1.0)",
        "<random>tf.reduce_sum(tf.nn.dropout(xs, 0.5))",
        "<random>tf.reduce_sum(tf.random.truncated_normal([<index>]))",
        "<random>tf.random.shuffle([<real>, <real>, x])[0]",
        "<random>tf.random.gamma([], 0.5)",
        "<shape>(tf.reduce_sum(xs) / (xs[xs > <threshold>].shape[0] + 1))",
        "<shape>tf.reduce_sum(tf.ones(xs[: <index>].shape + [2]))",
        "<shape>(<real> if xs.shape[0] < 2 else xs[1])",
    ],
    "index": [
        (2, "<random>tf.random.uniform([], 0, 4, tf.int32)"),
        "<random>tf.random.categorical([[0.0, 0.5, 1.0]], 1, tf.int32)[0, 0]",
        "<shape>tf.constant(xs[1:].shape[0])",
    ],
    "vector": [
        "<random>tf.random.normal(tf.shape(<vector>))",
        "<random>tf.random.shuffle(xs)",
        "<shape>tf.boolean_mask(xs, xs <order> <threshold>)",
        "<shape>tf.fill(<vector>.shape, <real>)",
    ],
    "count": [
        "<random>int(tf.random.poisson([], 1.5))",
        (2, "<shape>xs.shape[0]"),
        (2, "<shape>tf.where(xs <order> <threshold>).shape[0]"),
        "<shape>tf.range(<index>).shape.as_list()[-1]",
        "<shape>tf.zeros([<index>, 2]).shape.num_elements()",
        (2, "<shape><vector>.shape[0]"),
    ],
    "test": [
        (2, "<random>(tf.random.uniform([]) < 0.5)"),
        (2, "<shape>(xs[: <index>].shape[0] <relation> <small>)"),
        "<shape>(xs.shape == tf.range(<index>).shape)",
        "<shape>(<vector>.shape != (<small>,))",
        "<shape>(xs.shape[0] is None)",
    ],
}

LOOPS = ["<shape>for <+count> in range(xs.shape[0]):\n    <body>"]
