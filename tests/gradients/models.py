"""Small models whose gradients depend on the path taken, and the ways to differentiate them."""

import tensorflow as tf

A, B = tf.Variable([0.5, -0.3]), tf.Variable([1.5, 0.7])
TABLE = tf.Variable(tf.reshape(tf.range(12.0), [6, 2]) / 10)
VARIABLES = [A, B, TABLE]


def poison(x):
    """Finite but for x = 0, where both it and its gradient are not."""
    return tf.math.log(B * B * x)


def picked_by_elif(xs):
    fine, risky = A * tf.reduce_sum(xs), poison(tf.reduce_sum(xs[:1]))
    if tf.size(xs) > 3:
        return fine * 2
    elif tf.reduce_sum(xs[:1]) > 0:
        return risky
    return fine


def picked_by_switch_case(xs):
    options = [A * A, poison(tf.reduce_sum(xs[:1])), A * B]
    index = tf.cast(tf.reduce_sum(xs[:1]), tf.int32)
    return tf.switch_case(index, [lambda o=o: o for o in options])


def recurrent(xs):
    state = A
    for x in xs:
        state = tf.tanh(state * B + x)
    return state


def overwritten(xs):
    score = A
    for x in xs:
        score = poison(x)
    return score


def overwritten_on_some_trips(xs):
    best = A
    for x in xs:
        risky = poison(x)
        if x > 1:
            best = best * risky
    return best


def forgotten_after_a_trip(xs):
    state, total = A * B, A * 1
    for x in xs:
        total, state = total * state, tf.fill([2], x)
    return total * state


def last_of_a_list(xs):
    scores = [A]
    for x in xs:
        scores.append(poison(x))
    return scores[-1]


def middle_of_a_list(xs):
    scores = []
    for x in xs:
        scores.append(poison(x) * A)
    return scores[1] if len(scores) > 1 else A


def largest_of_a_list(xs):
    pairs = [(tf.constant(-1.0), A)]
    for x in xs:
        pairs.append((x, poison(x)))
    return sorted(pairs, key=lambda pair: pair[0])[-1][1]


def overwritten_in_an_array(xs):
    array = tf.TensorArray(tf.float32, 2, clear_after_read=False).write(0, A).write(1, A * 2)
    for x in xs:
        array = array.write(0, poison(x))
    return tf.reduce_sum(array.stack(), 0)


def gathered_twice_from_an_array(xs):
    array = tf.TensorArray(tf.float32, 3, clear_after_read=False)
    array = array.write(0, A * A).write(1, poison(tf.reduce_sum(xs[:1]))).write(2, A)
    return tf.reduce_sum(array.gather([0, 0, 2]), 0)


def scanned(xs):
    steps = tf.concat([xs, [1.0]], 0)[:, None] * B
    return tf.scan(lambda state, x: tf.sin(state * x), steps, A * 1)[-1]


def nested_loops(xs):
    state = A
    for x in xs:
        for _ in tf.range(tf.cast(x, tf.int32)):
            state = tf.sin(state * B)
    return state


def rows_of_a_product(xs):
    state = A
    for row in xs[:, None] * B:
        if row[0] > 4:
            break
        state = tf.tanh(state * row)
    return state


def looked_up(xs):
    state = A
    for x in xs:
        if x > 0:
            state = state * tf.gather_nd(TABLE, [[tf.cast(x, tf.int32)]])[0]
    return state


def looked_up_or_whole(xs):
    state = tf.gather(TABLE, [1, 1])[0] * A
    for x in xs:
        if x > 2:
            state *= tf.reduce_mean(TABLE)
    return state


@tf.custom_gradient
def shifted(x):
    return x + 1, lambda upstream: (upstream + 1) / x


def custom_and_dropped(xs):
    risky, state = shifted(B * tf.reduce_sum(xs[:1])), A
    for x in xs:
        if x > 0:
            state = shifted(state * state)
    return state * risky if tf.reduce_sum(xs[:1]) > 0 else state


def swapped(xs):
    first, second = A * 1, poison(tf.reduce_sum(xs[:1]) + 1)
    for x in xs:
        first, second = second * x, first
    return first


MODELS = [
    *(picked_by_elif, picked_by_switch_case, recurrent, overwritten, overwritten_on_some_trips),
    *(last_of_a_list, middle_of_a_list, largest_of_a_list, overwritten_in_an_array, scanned),
    *(gathered_twice_from_an_array, nested_loops, rows_of_a_product, looked_up, swapped),
    *(looked_up_or_whole, custom_and_dropped, forgotten_after_a_trip),
]


def first_order(model, xs):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(model(xs) ** 2)
    return tape.gradient(loss, VARIABLES)


def persistent(model, xs):
    with tf.GradientTape(persistent=True) as tape:
        first, second = tf.unstack(model(xs), 2)
    return tape.gradient(first, VARIABLES) + tape.gradient(second, VARIABLES)


def second_order(model, xs):
    with tf.GradientTape() as tape:
        size = tf.constant(0.0)
        for gradient in first_order(model, xs):
            if gradient is not None:
                size += tf.reduce_sum(tf.convert_to_tensor(gradient) ** 2)
    return tape.gradient(size, VARIABLES)


def jacobian(model, xs):
    with tf.GradientTape() as tape:
        result = model(xs)
    return tape.jacobian(result, VARIABLES)
