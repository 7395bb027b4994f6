"""Writes small models with tensor control flow, whose dropped values are often not finite."""

from __future__ import annotations

from random import Random

HEADER = """\
import tensorflow as tf


@tf.custom_gradient
def steep(value):
    return tf.sin(value), lambda upstream: upstream * (2 + tf.cos(value))


def model(weights, xs, flags):
    u, v, w, table = weights
    x = tf.reduce_sum(xs[:1])
    a, b, c = u * (1 + x), tf.cos(v), tf.ones(2, tf.float64)
    items = [c]
    array = tf.TensorArray(tf.float64, 2, clear_after_read=False).write(0, c).write(1, c)
"""
NAMES = ("a", "b", "c")


class Writer:
    """`x` is a scalar that is often 0, and `risky` values are not finite there."""

    def __init__(self, random: Random) -> None:
        self.random, self.lines, self.loops = random, [], 0
        self.has_items = random.random() < 0.4
        self.has_array = random.random() < 0.2

    def pick(self, *options):
        return self.random.choice(options)

    def index(self, size: int) -> str:
        return f"tf.cast(x, tf.int32) % {size}"

    def leaf(self) -> str:
        rows = self.pick(
            f"tf.gather(table, {self.index(3)})",
            f"tf.gather_nd(table, [[{self.index(3)}]])[0]",
            f"tf.cast(tf.gather(tf.cast(table, tf.float32), {self.index(3)}), tf.float64)",
            "tf.reduce_sum(tf.gather(table, [1, 1]), 0)",
            "tf.reduce_mean(table, 0)",
        )
        options = [*NAMES, *NAMES, "u", "v", "w", "w", rows, rows]
        if self.has_items:
            options += ["items[-1]", "items[0]", "items[len(items) // 2]", "tf.add_n(items)"]
        if self.has_array:
            options += [f"array.read({self.index(2)})", "tf.reduce_sum(array.stack(), 0)"]
        return self.pick(*options)

    def value(self) -> str:
        one, other = self.leaf(), self.leaf()
        return self.pick(
            f"tf.convert_to_tensor({one})",
            f"tf.sin({one} * {other})",
            f"tf.tanh({one} + {other} * x)",
            f"{one} * 0.5 + {other}",
            f"steep({one} * 1)",
            f"tf.stop_gradient({one}) * {other}",
            f"({one} * 1 if {self.condition()} else {other} * 1)",
            f"tf.switch_case({self.index(3)}, [lambda: {one} * 1, lambda: {other} * 2])",
        )

    def condition(self) -> str:
        return self.pick("flags[0]", "flags[1]", "not flags[0]", "x > 0", "x > 1", "x == 0")

    def block(self, depth: int, count: int, in_loop: bool) -> None:
        for _ in range(count):
            self.statement(depth, in_loop)

    def write(self, depth: int, *lines: str) -> None:
        self.lines += ["    " * depth + line for line in lines]

    def statement(self, depth: int, in_loop: bool) -> None:
        name, kinds = self.pick(*NAMES), ["assign", "assign", "risky", "swap"]
        kinds += ["append"] * 2 * self.has_items + ["write"] * 2 * self.has_array
        kinds += ["branch", "branch"] * (depth < 3) + ["loop"] * 3 * (depth < 3 and self.loops < 2)
        kinds += ["leave"] * (in_loop and depth < 3)
        risky = f"tf.sin({self.leaf()} / x)"
        match self.pick(*kinds):
            case "assign":
                self.write(depth, f"{name} = {self.value()}")
            case "risky":
                self.write(depth, f"risky = {risky}", "if x > 0:", f"    {name} = {name} + risky")
            case "swap":
                self.write(depth, self.pick("a, b = b, a", "b, c = c, a", f"{name} = {risky}"))
            case "append":
                self.write(depth, f"items.append({self.pick(self.value(), risky, name)})")
            case "write":
                value = self.pick(self.value(), risky)
                self.write(depth, f"array = array.write({self.pick(0, self.index(2))}, {value})")
            case "leave":
                self.write(
                    depth, f"if {self.condition()}:", f"    {self.pick('break', 'continue')}"
                )
            case "branch":
                self.branch(depth, in_loop)
            case "loop":
                self.loop(depth)

    def branch(self, depth: int, in_loop: bool) -> None:
        arms = [f"if {self.condition()}:", f"elif {self.condition()}:", "else:"]
        for arm in self.pick(arms[:1], arms[::2], arms):
            self.write(depth, arm)
            self.block(depth + 1, 1, in_loop)

    def loop(self, depth: int) -> None:
        self.loops += 1
        self.write(
            depth,
            *self.pick(
                ["for x in xs:"],
                ["for x in xs:"],
                ["for _ in tf.range(tf.cast(x, tf.int32)):"],
                ["for _ in tf.range(2):"],
                ["for row in xs[:, None] * v:", f"    {self.pick(*NAMES)} = tf.sin(a + row)"],
            ),
        )
        self.block(depth + 1, self.pick(1, 2, 2), in_loop=True)


def write_model(random: Random, size: int) -> str:
    """The model returns a value to differentiate, and one to log."""
    writer = Writer(random)
    writer.block(1, size, in_loop=False)
    writer.write(1, f"return {writer.pick(*NAMES)} * {writer.leaf()}, {writer.pick(*NAMES)} * 1")
    return HEADER + "\n".join(writer.lines) + "\n"
