"""Tensor loops are one `While` op, however they nest, and work wherever a graph does."""

import subprocess
import sys

import pytest
import tensorflow as tf
from support import assert_close, check, compiled, floats, graph_ops

import inscope
from inscope._tracing.regions import loops


def running_totals(xs):
    totals = [tf.constant(0.0)]
    for x in xs:
        if x > 0:
            totals.append(totals[-1] + x * x)
    return tf.stack(totals)


def six_deep(n):
    found, count = [], 0
    for a in tf.range(n):
        for b in tf.range(n):
            for c in tf.range(n):
                for d in tf.range(n):
                    for e in tf.range(n):
                        for f in tf.range(n):
                            found.append(a + b + c + d + e + f)
                            count += 1
    return tf.stack(found), count


def test_six_nested_loops_take_few_body_traces(monkeypatch):
    bodies, trace_body = [], loops.Loop._body
    monkeypatch.setattr(
        loops.Loop, "_body", inscope.trust(lambda *a: bodies.append(1) or trace_body(*a))
    )
    check(six_deep, [tf.constant(2)])
    assert len(bodies) <= 40


def test_the_graph_does_not_grow_with_the_trip_count():
    sizes = [graph_ops(check(running_totals, [tf.ones(trips)])) for trips in (100, 1000)]
    assert sorted(sizes[0]) == sorted(sizes[1])
    assert sum("While" in op for op in sizes[0]) == 1


def test_a_total_that_starts_as_zero_puts_no_branch_in_the_loop():
    def total(xs):
        result = 0
        for x in xs:
            result += x
        return result

    assert not any("If" in op for op in graph_ops(check(total, [tf.ones([100, 2])])))


@pytest.mark.parametrize("jit_compile", [False, True])
def test_gradients_flow_through_a_list(jit_compile):
    def slope(xs):
        with tf.GradientTape() as tape:
            tape.watch(xs)
            outs = [tf.constant(1.0)]
            for x in xs:
                outs.append(tf.sin(outs[-1] * x))
            loss = tf.add_n(outs) + tf.reduce_max(tf.stack(outs))
        return tape.gradient(loss, xs)

    check(slope, [tf.linspace(0.5, 1.5, 70)], jit_compile=jit_compile)


def test_second_derivatives_flow_through_a_list():
    def curvature(function, xs):
        with tf.GradientTape() as outer:
            outer.watch(xs)
            with tf.GradientTape() as inner:
                inner.watch(xs)
                loss = tf.reduce_sum(function(xs) ** 2)
            slope = inner.gradient(loss, xs)
        return outer.gradient(slope, xs)

    xs, twin = floats(1, -2, 0.5), compiled(running_totals, input_signature=[tf.TensorSpec([None])])
    assert_close(curvature(twin, xs), curvature(running_totals, xs))
    assert_close(compiled(curvature)(running_totals, xs), curvature(running_totals, xs))


def test_gradients_flow_through_a_loop_over_a_dataset():
    weight, data = tf.Variable(0.5), tf.data.Dataset.from_tensor_slices(floats(1, 2, 3))

    def slope(dataset):
        with tf.GradientTape() as tape:
            loss = sum(tf.sin(weight * x) for x in dataset)
        return tape.gradient(loss, weight)

    assert_close(compiled(slope)(data), slope(data))


@pytest.mark.parametrize(
    "pick", [lambda outs: outs[-1], lambda outs: outs[1], lambda outs: outs, sum]
)
def test_a_tape_sees_through_what_is_picked_after_its_block(pick):
    def slope(weight, trips):
        with tf.GradientTape() as tape:
            outs = [weight]
            for _ in tf.range(trips):
                outs.append(tf.sin(outs[-1]))
            target = sum(outs[1:]) if pick is sum else None
        return tape.gradient(pick(outs) if target is None else target, weight)

    check(slope, [tf.Variable(0.5), tf.constant(3)])


def test_xla_refuses_a_list_with_no_bound_and_takes_one_that_is_given():
    def halvings(x, bound):
        path = []
        while x > 1:
            if bound:
                tf.autograph.experimental.set_loop_options(maximum_iterations=bound)
            x /= 2
            path.append(x)
        return path

    with pytest.raises(inscope.CompileError, match="maximum_iterations"):
        compiled(halvings, jit_compile=True)(tf.constant(9.0), None)
    twin = check(halvings, [tf.constant(9.0), 10], jit_compile=True)
    assert_close(twin(tf.constant(9.0), 2), halvings(tf.constant(9.0), 2))


def test_a_loop_works_in_dataset_map(strict):
    rows = tf.data.Dataset.from_tensor_slices(tf.ragged.constant([[1.0, -1.0, 2.0], [], [3.0]]))
    assert_close(list(rows.map(running_totals)), [running_totals(row) for row in rows])


def test_an_exported_loop_runs_without_inscope(tmp_path):
    module = tf.Module()
    module.totals = compiled(running_totals, input_signature=[tf.TensorSpec([None])])
    tf.saved_model.save(module, str(tmp_path))
    program = (
        "import sys; sys.modules['inscope'] = None; import tensorflow as tf;"
        "print(tf.saved_model.load(sys.argv[1]).totals([1.0, -1.0, 2.0]).numpy().tolist())"
    )
    output = subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True)
    assert output.strip() == "[0.0, 1.0, 5.0]"


def test_nested_branches_do_not_wait_for_each_other():
    def nested(x):
        for _ in tf.range(2):
            if x > 0:
                if x > 1:
                    x = x + 1 if x > 2 else x - 1
                x *= 2
        return x

    check(nested, [tf.constant(3.0)], [tf.constant(1.5)])


def test_it_works_in_ipython():
    from IPython.core.interactiveshell import InteractiveShell

    shell = InteractiveShell()
    shell.run_cell("import inscope, tensorflow as tf\nseen = []").raise_error()
    shell.run_cell("def note(n):\n    for i in tf.range(n):\n        seen.append(i)").raise_error()
    shell.run_cell("inscope.function(note, strict=True)(tf.constant(3))").raise_error()
    assert_close(shell.user_ns["seen"], [0, 1, 2])
