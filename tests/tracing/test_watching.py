"""The frame watcher is off only where none of the program can run."""

import sys
import types

import pytest
import tensorflow as tf
from support import assert_close, compiled, floats

import inscope
from inscope._state import origins


class Scale:
    def __init__(self):
        self.factor = 2.0

    def __tf_tensor__(self, dtype=None, name=None):
        return tf.constant(self.factor, dtype)


def test_an_op_still_sees_state_that_its_argument_reads():
    scale = Scale()
    function = compiled(lambda x: tf.raw_ops.AddN(inputs=[x, scale]))
    for scale.factor in (2.0, 3.0, 4.0):
        assert_close(function(tf.constant(1.0)), tf.constant(1.0 + scale.factor))


class Offset:
    def __init__(self):
        self.amount = 1

    def __index__(self):
        return self.amount

    def __repr__(self):
        return str(self.amount)


@pytest.mark.parametrize(
    "use",
    [
        lambda x, offset: tf.constant(f"{[[1, offset]]}"),
        lambda x, offset: tf.constant(tf.TensorShape([5, 6, 7, 8])[offset]),
        lambda x, offset: tf.constant((5, 6, 7, 8)[:offset]),
    ],
    ids=["text", "shape", "slice"],
)
def test_an_operator_still_sees_state_that_a_part_of_its_operand_reads(use):
    offset = Offset()
    function = compiled(lambda x: use(x, offset))
    for offset.amount in (1, 2, 3):
        assert_close(function(floats(1)), use(floats(1), offset))


def test_an_operator_that_the_program_has_put_on_a_class_is_watched(monkeypatch):
    scale = Scale()

    def shifted(shape, size):
        return tf.add(float(size), scale)

    monkeypatch.setattr(tf.TensorShape, "__lshift__", shifted, raising=False)
    function = compiled(lambda x: x.shape << 1)
    for scale.factor in (2.0, 3.0, 4.0):
        assert_close(function(floats(1)), tf.constant(1.0 + scale.factor))


def test_a_property_that_the_program_has_put_on_a_class_is_traced(monkeypatch):
    scale = Scale()
    monkeypatch.setattr(tf.Tensor, "scaled", property(lambda x: x * scale.factor), raising=False)
    function = compiled(lambda x: x.scaled)
    for scale.factor in (2.0, 3.0, 4.0):
        assert_close(function(floats(1)), floats(scale.factor))


def test_a_descriptor_that_the_program_has_put_on_a_class_is_traced(monkeypatch):
    scale = Scale()

    class Scaled:
        def __get__(self, tensor, cls=None):
            return self if tensor is None else tensor * scale.factor

    monkeypatch.setattr(tf.Tensor, "scaled", Scaled(), raising=False)
    function = compiled(lambda x: x.scaled)
    for scale.factor in (2.0, 3.0, 4.0):
        assert_close(function(floats(1)), floats(scale.factor))


def test_the_body_of_a_tensor_loop_and_an_arm_are_watched():
    scale = Scale()

    def add_up(rows):
        total = tf.constant(0.0)
        for row in rows:
            if row > 0:
                total = tf.add(total, scale)
        return total

    function = compiled(add_up)
    for scale.factor in (2.0, 3.0, 4.0):
        assert_close(function(floats(1, -1, 1)), tf.constant(2 * scale.factor))


def test_a_list_that_holds_itself_can_be_indexed():
    def function(x):
        items = [x]
        items.append(items)
        return items[1][1][0]

    assert_close(compiled(function)(floats(1)), floats(1))


def test_a_dtype_that_an_op_does_not_take_is_still_an_error():
    with pytest.raises((TypeError, tf.errors.InvalidArgumentError), match="allowed values"):
        compiled(lambda x: tf.raw_ops.Sin(x=x))(tf.constant(1))


def test_a_debugger_keeps_its_place():
    def function(x):
        return tf.sin(x) + 1

    def debugger(frame, event, argument):
        seen.add(frame.f_code.co_name)

    seen, before = set(), sys.gettrace()
    sys.settrace(debugger)
    try:
        compiled(function)(floats(1))
        assert sys.gettrace() is debugger
    finally:
        sys.settrace(before)
    assert "function" in seen


def test_a_refusal_that_is_set_aside_leaves_the_watcher_on():
    state = {"factor": 1.0}
    exec("def without_source(self, dtype=None, name=None): return convert(factor)", state)
    state["convert"] = tf.constant
    scale = type("Hidden", (), {"__tf_tensor__": state["without_source"]})()

    def function(rows):
        total = 0.0
        for row in rows:
            total += tf.add(row, scale)
        return total

    with pytest.raises(inscope.CompileError) as caught:
        compiled(function)(floats(1, 2))
    assert caught.value.kind == "no-source"


class Lazy(types.ModuleType):
    def __getattr__(self, name):
        vars(self).update(sine=tf.sin)
        return object.__getattribute__(self, name)


def test_a_librarys_lazy_module_costs_no_second_trace(monkeypatch):
    monkeypatch.setattr(origins, "trusted_callables", {})
    inscope.trust(Lazy)
    module = Lazy("lazy")
    function = compiled(lambda x: module.sine(x))
    for _ in range(3):
        assert_close(function(floats(1)), tf.sin(floats(1)))
    assert inscope.explain(function).functions[0].traces == 1


@pytest.mark.parametrize("is_in_arm", [False, True])
def test_a_trace_that_has_lost_its_watcher_is_refused(monkeypatch, is_in_arm):
    def switch_off():
        sys.settrace(None)

    def function(x):
        if not is_in_arm or x > 0:
            switch_off()
        return x

    monkeypatch.setattr(origins, "trusted_callables", {})
    inscope.trust(switch_off)
    with pytest.raises(inscope.CompileError, match="trace function"):
        compiled(function)(floats(1))
