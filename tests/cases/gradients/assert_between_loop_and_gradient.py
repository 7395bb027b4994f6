"""A shift-reduce encoder pops tuples from a stack by a transition tensor."""

import tensorflow as tf

W = tf.Variable(tf.random.stateless_normal([4, 4], [1, 1]))


@tf.function
def f(words, moves):
    with tf.GradientTape() as tape:
        buffer = [(w, tf.zeros_like(w)) for w in tf.unstack(words)][::-1]
        stack = []
        for m in moves:
            if m == 0:
                stack.append(buffer.pop())
            else:
                (hr, cr), (hl, cl) = stack.pop(), stack.pop()
                i, u = tf.split(tf.linalg.matvec(W, tf.concat([hl, hr], 0)), 2)
                c = cl + cr + tf.sigmoid(i) * tf.tanh(u)
                stack.append((tf.tanh(c), c))
        assert len(stack) == 1
        loss = tf.reduce_sum(stack[0][0])
    return loss, tape.gradient(loss, W)


def run():
    w = tf.random.stateless_normal([3, 2], [2, 1])
    return [f(w, tf.constant(m)) for m in ([0, 0, 1, 0, 1], [0, 0, 0, 1, 1])]
