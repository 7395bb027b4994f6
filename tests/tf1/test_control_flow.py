"""Shapes of v1 control flow that the recorded models and the random graphs do not have."""

import numpy as np
import pytest
import tensorflow as tf

import inscope
from tf1.support import assert_close, check_against_v1, floats, v1, v1_graph, weights, write_graph

raw = tf.raw_ops
FEEDS = [{"x": floats(2, 3), "n": np.int32(n)} for n in (3, 0, 1)]


def placeholders():
    return v1.placeholder(tf.float32, [None, 3], name="x"), v1.placeholder(tf.int32, [], name="n")


def check(folder, body, **options):
    def build():
        x, n = placeholders()
        return {"x": x, "n": n}, body(x, n)

    return check_against_v1(folder, build, options.pop("feeds", FEEDS), **options)


def test_a_merge_of_three_inputs(tmp_path):
    def body(x, n):
        small, large = raw.Switch(data=x, pred=n > 0)
        one, many = raw.Switch(data=large, pred=n > 1)
        y, index = raw.Merge(inputs=[many * 3, -small, tf.sin(one)])
        return {"y": y, "index": index}

    check(tmp_path, body, gradients=False)


def test_a_merge_that_takes_whichever_comes_first_is_refused(tmp_path):
    with v1_graph() as graph:
        x, n = placeholders()
        sides = [raw.Switch(data=x, pred=n > 0)[1], raw.Switch(data=-x, pred=n < 1)[1]]
        raw.Merge(inputs=sides, name="y")
    with pytest.raises(inscope.LoadError, match="Merge node 'y' does not join the two sides"):
        inscope.load_v1(write_graph(tmp_path / "g.pb", graph), outputs="y")


def test_an_output_inside_a_branch_has_a_value_only_when_it_is_taken(tmp_path):
    with v1_graph() as graph:
        x, n = placeholders()
        v1.cond(n > 0, lambda: tf.negative(x, name="inner"), lambda: x, name="c")
    model = inscope.load_v1(write_graph(tmp_path / "g.pb", graph), outputs={"y": "c/inner"})
    signature, x = model.signatures["serving_default"], floats(2, 3)
    np.testing.assert_array_equal(signature(x=x, n=tf.constant(1))["y"], -x)
    with pytest.raises(tf.errors.InvalidArgumentError, match="branch that was not taken"):
        signature(x=x, n=tf.constant(0))


@pytest.mark.parametrize("resource", [False, True])
def test_a_loop_test_with_an_effect_runs_once_a_trip(tmp_path, resource):
    def body(x, n):
        tests = v1.Variable(0, name="tests", trainable=False, use_resource=resource)
        gain = weights("gain", 3)

        def proceed(h):
            with tf.control_dependencies([h]):
                return tests.assign_add(1) <= n

        return {"y": v1.while_loop(proceed, lambda h: h * gain, [x], parallel_iterations=1)}

    check(tmp_path, body)


def test_the_body_reads_what_the_test_computed(tmp_path):
    def body(x, n):
        shared = []

        def proceed(i, h):
            shared.append(tf.tanh(h))
            return i < n

        return {"y": v1.while_loop(proceed, lambda i, h: (i + 1, h + shared[0]), [0, x])[1]}

    check(tmp_path, body, gradients=False)


def test_a_random_branch_and_its_gradient_see_one_draw(tmp_path):
    with v1_graph() as graph:
        x, n = placeholders()
        y = v1.cond(n > 0, lambda: x * tf.random.uniform(tf.shape(x)), lambda: x)
        slope = tf.gradients(y * y / 2, x)[0]
    names = {"y": y.name, "slope": slope.name}
    model = inscope.load_v1(write_graph(tmp_path / "g.pb", graph), outputs=names)
    outputs = model.signatures["serving_default"](x=tf.ones([2, 3]), n=tf.constant(1))
    np.testing.assert_allclose(outputs["slope"], outputs["y"] ** 2, rtol=1e-6)


def test_the_gradient_of_a_loop_in_a_branch_as_an_output(tmp_path):
    def body(x, n):
        def loop():
            return v1.while_loop(lambda i, _: i < n, lambda i, h: (i + 1, tf.sin(h)), [0, x])[1]

        return {"slope": tf.gradients(v1.cond(n > 0, loop, lambda: x * x), x)[0]}

    check(tmp_path, body, gradients=False)


def test_an_assert_fails_before_the_op_that_it_guards(tmp_path):
    with v1_graph() as graph:
        x, n = placeholders()
        with tf.control_dependencies([v1.assert_less(n, 2, message="no such row")]):
            tf.gather(x, n, name="y")
    model = inscope.load_v1(write_graph(tmp_path / "g.pb", graph), outputs="y")
    with pytest.raises(tf.errors.InvalidArgumentError, match="no such row"):
        model.signatures["serving_default"](x=floats(2, 3), n=tf.constant(7))


def test_repeated_indices_into_an_array_sum_their_gradients(tmp_path):
    def body(x, n):
        rows = tf.TensorArray(tf.float32, 2, clear_after_read=False).unstack(x)
        return {"y": rows.gather([1, 0, 1, n % 2])}

    check(tmp_path, body)


@pytest.mark.parametrize("version", ["", "V2"])
def test_early_tensor_arrays(tmp_path, version):
    with v1_graph() as graph:
        x, _ = placeholders()
        tf.identity(v1.scan(lambda total, row: tf.tanh(total + row), x), name="y")
    signature = inscope.load_v1(write_graph(tmp_path / "new.pb", graph), outputs="y").signatures
    graph_def = graph.as_graph_def()
    creators = {f"{node.name}:1" for node in graph_def.node if node.op == "TensorArrayV3"}
    flow = {"dtype": v1.AttrValue(type=1), "value": v1.AttrValue(tensor=tf.make_tensor_proto(0.0))}
    graph_def.node.add(name="flow", op="Const", attr=flow)
    for node in graph_def.node:
        node.op = node.op.replace("V3", version)
        node.input[:] = ["flow" if name in creators else name for name in node.input]
    (tmp_path / "old.pb").write_bytes(graph_def.SerializeToString())
    old = inscope.load_v1(tmp_path / "old.pb", outputs="y").signatures
    x = tf.constant(floats(4, 3))
    results = []
    for signatures in (signature, old):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = signatures["serving_default"](x)["y"]
        results.append([y, tape.gradient(y, x)])
    np.testing.assert_array_equal(*results)


def test_switch_case_and_calls_from_the_function_library(tmp_path):
    def body(x, n):
        gain = weights("gain", 3, resource=True)
        calls = v1.Variable(0, name="calls", trainable=False, use_resource=True)

        @tf.function(autograph=False)
        def scaled(h):
            calls.assign_add(1)
            return h * gain

        return {"y": tf.switch_case(n, [lambda: scaled(x), lambda: tf.sin(x), lambda: -scaled(x)])}

    check(tmp_path, body, functional=True)


def test_a_long_chain_does_not_recurse(tmp_path):
    graph_def = v1.GraphDef()
    float32 = v1.AttrValue(type=tf.float32.as_datatype_enum)
    graph_def.node.add(name="n0", op="Placeholder", attr={"dtype": float32})
    for index in range(1, 3002):
        graph_def.node.add(name=f"n{index}", op="Neg", input=[f"n{index - 1}"], attr={"T": float32})
    (tmp_path / "g.pb").write_bytes(graph_def.SerializeToString())
    model = inscope.load_v1(tmp_path / "g.pb", inputs={"x": "n0"}, outputs={"y": "n3001"})
    assert model.signatures["serving_default"](x=tf.constant(2.0))["y"] == -2


def nested_conds(path, depth):
    with v1_graph() as graph:
        x, n = placeholders()

        def level(remaining):
            return v1.cond(n > 0, lambda: level(remaining - 1), lambda: -x) if remaining else x * 2

        tf.identity(level(depth), name="y")
    return write_graph(path, graph)


def test_nesting_is_limited(tmp_path):
    model = inscope.load_v1(nested_conds(tmp_path / "deep.pb", 64), outputs="y")
    assert model.signatures["serving_default"](x=tf.ones([1, 3]), n=tf.constant(1))["y"][0, 0] == 2
    with pytest.raises(inscope.LoadError, match="nested more than 64 deep"):
        inscope.load_v1(nested_conds(tmp_path / "deeper.pb", 65), outputs="y")


def test_loops_nest_as_deep_as_branches(tmp_path):
    def level(h, remaining):
        def trip(i, h):
            return i + 1, level(h, remaining - 1)

        return v1.while_loop(lambda i, _: i < 1, trip, [0, h])[1] if remaining else h * 2

    with v1_graph() as graph:
        x, _ = placeholders()
        tf.identity(level(x, 64), name="deep")
        tf.identity(level(x, 65), name="deeper")
    path = write_graph(tmp_path / "g.pb", graph)
    assert inscope.load_v1(path, outputs="deep").signatures["serving_default"].structured_outputs
    with pytest.raises(inscope.LoadError, match="nested more than 64 deep"):
        inscope.load_v1(path, outputs="deeper")


def test_calls_that_stand_for_too_many_nodes_are_refused(tmp_path):
    graph_def = v1.GraphDef()
    float32 = tf.float32.as_datatype_enum
    for level in range(40):
        function = graph_def.library.function.add(ret={"y": "second:y:0"})
        function.signature.name = f"F{level}"
        function.signature.input_arg.add(name="x", type=float32)
        function.signature.output_arg.add(name="y", type=float32)
        op, attr = (f"F{level - 1}", {}) if level else ("Neg", {"T": v1.AttrValue(type=float32)})
        function.node_def.add(name="first", op=op, input=["x"], attr=attr)
        function.node_def.add(name="second", op=op, input=["first:y:0"], attr=attr)
    graph_def.node.add(name="x", op="Placeholder", attr={"dtype": v1.AttrValue(type=float32)})
    graph_def.node.add(name="y", op="F39", input=["x"])
    (tmp_path / "g.pb").write_bytes(graph_def.SerializeToString())
    with pytest.raises(inscope.LoadError, match="more than 1,000,000 nodes"):
        inscope.load_v1(tmp_path / "g.pb", outputs="y")


ARRAY_USES = {
    "scan": lambda x: v1.scan(lambda total, row: tf.tanh(total[::-1] + row), x),
    "shuffled": lambda x: tf.TensorArray(tf.float32, 2).scatter([1, 0], tf.sin(x)).stack(),
    "chosen": lambda x: tf.TensorArray(tf.float32, 2).unstack(tf.sin(x)).gather([1, 0]),
}


@pytest.mark.parametrize("use", ARRAY_USES)
def test_a_jacobian_with_as_many_rows_as_the_array(tmp_path, use):
    with v1_graph() as graph:
        x, _ = placeholders()
        tf.reduce_sum(ARRAY_USES[use](x) * floats(3), 1, name="y")
    model = inscope.load_v1(write_graph(tmp_path / "g.pb", graph), outputs="y")
    x = tf.constant(floats(2, 3))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        y = model.signatures["serving_default"](x=x)["y"]
        entries = tf.unstack(y)
    assert_close(tape.jacobian(y, x), [tape.gradient(entry, x) for entry in entries])


@pytest.mark.parametrize("grows", [False, True])
def test_an_array_longer_than_what_is_unstacked_into_it(tmp_path, grows):
    def body(x, n):
        rows = tf.TensorArray(tf.float32, 1 if grows else 4, grows, clear_after_read=False)
        rows = rows.unstack(x).write(3, x[0] * x[1])
        return {"all": rows.stack(), "first": rows.gather(tf.range(n + 1))}

    check(tmp_path, body)
