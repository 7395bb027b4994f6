"""The fused cells agree with the kernels that TensorFlow still ships, forward and backward."""

import numpy as np
import pytest
import tensorflow as tf

import inscope
from tf1.support import assert_close, check_against_v1, floats, v1, v1_graph, weights, write_graph

raw = tf.raw_ops
LSTM_SHAPES = {"w": (7, 16), "wci": (4,), "wcf": (4,), "wco": (4,), "b": (16,)}
OPTIONS = [
    {"use_peephole": False, "cell_clip": -1.0, "forget_bias": 1.0},
    {"use_peephole": True, "cell_clip": 0.2, "forget_bias": 0.3},
]


def converted_gradients(folder, op, arguments, upstream, **options):
    """The op's outputs after conversion, and the gradients for `upstream`, by output index."""
    with v1_graph() as graph:
        inputs = {k: v1.placeholder(tf.float32, x.shape, name=k) for k, x in arguments.items()}
        names = {str(index): y.name for index, y in enumerate(op(**inputs, **options))}
    model = inscope.load_v1(write_graph(folder / "g.pb", graph), outputs=names)
    with tf.GradientTape() as tape:
        tape.watch(arguments)
        outputs = model.signatures["serving_default"](**arguments)
    targets = [outputs[str(index)] for index in upstream]
    gradients = tape.gradient(targets, arguments, output_gradients=list(upstream.values()))
    return [outputs[name] for name in names], gradients


def sample(shapes):
    random = np.random.default_rng(1)
    return {k: tf.constant(random.uniform(-1, 1, shape), tf.float32) for k, shape in shapes.items()}


@pytest.mark.parametrize("options", OPTIONS)
def test_lstm_block_cell(tmp_path, options):
    arguments = sample({"x": (2, 3), "cs_prev": (2, 4), "h_prev": (2, 4), **LSTM_SHAPES})
    upstream = sample({1: (2, 4), 6: (2, 4)})
    outputs, gradients = converted_gradients(
        tmp_path, raw.LSTMBlockCell, arguments, upstream, **options
    )
    expected = raw.LSTMBlockCell(**arguments, **options)
    assert_close(outputs, expected)
    kept = {name: value for name, value in expected._asdict().items() if name != "h"}
    backward = raw.LSTMBlockCellGrad(
        **arguments,
        **kept,
        cs_grad=upstream[1],
        h_grad=upstream[6],
        use_peephole=options["use_peephole"],
    )
    assert_close(gradients["cs_prev"], backward.cs_prev_grad)
    assert_close(gradients["b"], tf.reduce_sum(backward.dicfo, 0))
    assert_close(gradients["x"], (backward.dicfo @ tf.transpose(arguments["w"]))[:, :3])


@pytest.mark.parametrize("options", OPTIONS)
def test_block_lstm(tmp_path, options):
    def build():
        x, length = v1.placeholder(tf.float32, [None, None, 3]), v1.placeholder(tf.int64, [])
        start = tf.zeros([tf.shape(x)[1], 4]) + 0.1
        variables = {name: weights(name, *shape) for name, shape in LSTM_SHAPES.items()}
        y = raw.BlockLSTM(
            seq_len_max=length, x=x, cs_prev=start, h_prev=start, **variables, **options
        )
        return {"x": x, "length": length}, {"cell": y.cs, "hidden": y.h}

    check_against_v1(
        tmp_path, build, [{"x": floats(5, 2, 3), "length": np.int64(n)} for n in (5, 3)]
    )


def test_gru_block_cell(tmp_path):
    shapes = {
        "x": (2, 3),
        "h_prev": (2, 4),
        "w_ru": (7, 8),
        "w_c": (7, 4),
        "b_ru": (8,),
        "b_c": (4,),
    }
    arguments, upstream = sample(shapes), sample({3: (2, 4)})
    outputs, gradients = converted_gradients(tmp_path, raw.GRUBlockCell, arguments, upstream)
    expected = raw.GRUBlockCell(**arguments)
    assert_close(outputs, expected)
    backward = raw.GRUBlockCellGrad(
        **arguments, r=expected.r, u=expected.u, c=expected.c, d_h=upstream[3]
    )
    assert_close(gradients["x"], backward.d_x)
    assert_close(gradients["h_prev"], backward.d_h_prev)


def test_gather_tree_follows_parents_and_pads_after_the_end(tmp_path):
    graph_def = v1.GraphDef()
    int32 = v1.AttrValue(type=tf.int32.as_datatype_enum)
    names = ["ids", "parents", "lengths", "end"]
    for name in names:
        graph_def.node.add(name=name, op="Placeholder", attr={"dtype": int32})
    graph_def.node.add(name="beams", op="GatherTree", input=names, attr={"T": int32})
    (tmp_path / "g.pb").write_bytes(graph_def.SerializeToString())
    signature = inscope.load_v1(tmp_path / "g.pb", outputs="beams").signatures["serving_default"]
    # Three copies of one search, of three steps and two beams, cut at different lengths.
    ids = np.tile(np.int32([[1, 2], [3, 9], [5, 6]])[:, None], [1, 3, 1])
    parents = np.tile(np.int32([[0, 0], [1, 0], [1, 0]])[:, None], [1, 3, 1])
    beams = signature(ids=ids, parents=parents, lengths=np.int32([3, 2, 0]), end=np.int32(9))
    assert beams["beams"].numpy().transpose(1, 2, 0).tolist() == [
        [[1, 9, 9], [2, 3, 6]],
        [[2, 3, 9], [1, 9, 9]],
        [[9, 9, 9], [9, 9, 9]],
    ]


def test_batch_norm_of_the_first_inception_graphs(tmp_path):
    graph_def = v1.GraphDef()
    float32 = v1.AttrValue(type=tf.float32.as_datatype_enum)
    values = {"x": 3.0, "mean": 1.0, "variance": 3.75, "beta": 0.5, "gamma": 4.0}
    for name in values:
        graph_def.node.add(name=name, op="Placeholder", attr={"dtype": float32})
    attr = {
        "T": float32,
        "variance_epsilon": v1.AttrValue(f=0.25),
        "scale_after_normalization": v1.AttrValue(b=True),
    }
    graph_def.node.add(name="y", op="BatchNormWithGlobalNormalization", input=values, attr=attr)
    (tmp_path / "g.pb").write_bytes(graph_def.SerializeToString())
    signature = inscope.load_v1(tmp_path / "g.pb", outputs="y").signatures["serving_default"]
    assert_close(signature(**values)["y"], 4.5)
