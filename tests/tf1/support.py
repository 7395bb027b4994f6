"""Build TensorFlow 1 models, and judge a converted one against the v1 runtime."""

import contextlib
import json
import os
from pathlib import Path

import numpy as np
import tensorflow as tf

import inscope

v1 = tf.compat.v1
MODELS = Path(__file__).parent / "models"


@contextlib.contextmanager
def v1_graph(functional=False):
    """A graph whose loops and conds are Switch and Merge, or else While and If."""
    was_functional = v1.control_flow_v2_enabled()
    (v1.enable_control_flow_v2 if functional else v1.disable_control_flow_v2)()
    try:
        with tf.Graph().as_default() as graph:
            yield graph
    finally:
        (v1.enable_control_flow_v2 if was_functional else v1.disable_control_flow_v2)()


def weights(name, *shape, resource=False, **options):
    seed = int.from_bytes(name.encode(), "little")
    value = np.random.default_rng(seed).uniform(-0.8, 0.8, shape).astype(np.float32)
    return v1.Variable(value, name=name, use_resource=resource, **options)


def floats(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


def export(folder, inputs, outputs, **options):
    """Save the default graph, freshly initialised, as a SavedModel."""
    signature = v1.saved_model.predict_signature_def(inputs, outputs)
    builder = v1.saved_model.Builder(str(folder))
    with v1.Session() as session:
        session.run(v1.global_variables_initializer())
        builder.add_meta_graph_and_variables(
            session, ["serve"], {"serving_default": signature}, **options
        )
    builder.save()
    return folder


def write_graph(path, graph):
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return path


def save_run(folder, steps, name="model.ckpt", graphs=None, **saver_options):
    """Checkpoints of `y = x * w`, with w equal to the step. Those in `graphs` get a .meta file."""
    folder.mkdir(exist_ok=True)
    with v1_graph(), v1.Session() as session:
        w = v1.Variable(0.0, name="w", use_resource=False)
        tf.multiply(v1.placeholder(tf.float32, [], name="x"), w, name="y")
        saver = v1.train.Saver(max_to_keep=None, **saver_options)
        for step in steps:
            session.run(w.assign(step))
            with_graph = graphs is None or step in graphs
            saver.save(session, str(folder / name), step, write_meta_graph=with_graph)
    return folder


def save_gain(folder, gain):
    """A SavedModel of `y = x * gain`."""
    with v1_graph():
        x = v1.placeholder(tf.float32, [], name="x")
        y = tf.multiply(x, v1.Variable(float(gain), name="w", use_resource=False), name="y")
        return export(folder, {"x": x}, {"y": y})


def gain_of(model):
    return float(model.signatures["serving_default"](x=tf.constant(1.0))["y"])


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def loss_of(outputs):
    smooth = [y for _, y in sorted(outputs.items()) if y.dtype.is_floating]
    return sum(tf.reduce_sum(tf.sin(y)) for y in smooth)


def assert_close(actual, expected, label=""):
    """Floats agree within 1e-4 of the largest magnitude. A missing gradient counts as zeros."""
    expected = np.asarray(expected)
    actual = np.zeros_like(expected) if actual is None else np.asarray(tf.convert_to_tensor(actual))
    assert actual.shape == expected.shape, label
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected, label)
        return
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1e-2)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4 * scale, err_msg=label)


def by_name(prefix, variables):
    return {f"{prefix}/{variable.name.removesuffix(':0')}": variable for variable in variables}


def step(model, inputs, key="serving_default", differentiated=None):
    """The outputs of one call, and the gradients of their loss."""
    sources = {f"grad_input/{name}": x for name, x in inputs.items() if x.dtype.is_floating}
    with tf.GradientTape() as tape:
        tape.watch(sources)
        outputs = model.signatures[key](**inputs)
        loss = loss_of({name: outputs[name] for name in differentiated or outputs})
    gradients = tape.gradient(loss, sources | by_name("grad_variable", model.trainable_variables))
    return gradients | {f"output/{name}": y for name, y in outputs.items()}


def derivatives(function, sources):
    """The gradients of the loss of `function()`, and then those of a loss of these gradients."""
    options = {"unconnected_gradients": "zero"}
    with tf.GradientTape() as outer:
        outer.watch(sources)
        with tf.GradientTape() as inner:
            inner.watch(sources)
            loss = loss_of({"y": function()})
        first = [tf.convert_to_tensor(each) for each in inner.gradient(loss, sources, **options)]
        penalty = loss_of(dict(enumerate(first)))
    return first + outer.gradient(penalty, sources, **options)


def v1_results(inputs, outputs, feeds, gradients=True):
    """What the v1 runtime gives for the default graph, starting afresh for each feed."""
    fetches = {f"output/{name}": y for name, y in outputs.items()}
    if gradients:
        sources = {f"grad_input/{name}": x for name, x in inputs.items() if x.dtype.is_floating}
        sources |= by_name("grad_variable", v1.trainable_variables())
        found = tf.gradients(loss_of(outputs), list(sources.values()))
        for (name, source), gradient in zip(sources.items(), found, strict=True):
            fetches[name] = tf.convert_to_tensor(
                tf.zeros_like(source) if gradient is None else gradient
            )
    variables = by_name("variable_after", v1.global_variables())
    initializers = [v1.global_variables_initializer(), v1.tables_initializer()]
    results = []
    with v1.Session() as session:
        session.run(initializers[1])
        for feed in feeds:
            session.run(initializers[0])
            results.append(session.run(fetches, {inputs[name]: x for name, x in feed.items()}))
            results[-1].update(session.run(variables))
    return results


def check_model(model, feeds, expected, wrap=lambda function: function, **options):
    stored = [(variable, variable.numpy()) for variable in model.variables]
    key = options.get("key", "serving_default")

    @wrap
    def run(inputs):
        if any(name.startswith("grad_") for name in expected[0]):
            return step(model, inputs, **options)
        return {f"output/{name}": y for name, y in model.signatures[key](**inputs).items()}

    for feed, wanted in zip(feeds, expected, strict=True):
        actual = run({name: tf.constant(x) for name, x in feed.items()})
        actual |= by_name("variable_after", model.variables)
        for name, value in wanted.items():
            assert_close(actual[name], value, name)
        for name in actual.keys() - wanted.keys():
            if name.startswith("grad_") and actual[name] is not None:
                assert not np.any(tf.convert_to_tensor(actual[name])), name
        for variable, value in stored:
            variable.assign(value)


def check_against_v1(folder, build, feeds, gradients=True, functional=False, **export_options):
    """`build()` makes a graph and returns its inputs and outputs. Returns the converted model."""
    with v1_graph(functional):
        inputs, outputs = build()
        export(folder / "model", inputs, outputs, **export_options)
        expected = v1_results(inputs, outputs, feeds, gradients)
    model = inscope.load_v1(folder / "model")
    check_model(model, feeds, expected)
    return model


class Recorded:
    """A model in `models/`, with what the TensorFlow that exported it computed."""

    def __init__(self, name):
        self.case = case = json.loads((MODELS / name / "case.json").read_text())
        self.path = Path(os.path.normpath(MODELS / name / case["path"]))
        self.names = {} if case["signature"] else {k: case[k] for k in ("inputs", "outputs")}
        arrays = np.load(MODELS / name / "expected.npz")
        self.expected = [
            {k.partition("/")[2]: v for k, v in arrays.items() if k.startswith(f"feed{feed}/")}
            for feed in range(case["feeds"])
        ]
        self.feeds = [{k: each.pop(f"input/{k}") for k in case["inputs"]} for each in self.expected]

    @property
    def inputs(self):
        return {name: tf.constant(value) for name, value in self.feeds[0].items()}

    def load(self):
        return inscope.load_v1(self.path, **self.names)

    def check(self, model, **options):
        key, differentiated = self.case["signature"], self.case["differentiated"]
        options |= {"key": key or "serving_default", "differentiated": differentiated}
        check_model(model, self.feeds, self.expected, **options)
