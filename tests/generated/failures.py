"""The forms that fail an op or are refused in mid-call, which `grammar` adds to its own."""

TOPICS = ["failure", "refusal"]

# Each of these fails for some of the values that a program meets.
RISKS = [
    (2, "<failure>tf.debugging.assert_less(<real>, 1.713)"),
    (2, "<failure>tf.gather([1.0, 2.0, 3.0], <index>)"),
    "<failure><=real> = tf.gather(xs, <index>)",
    "<failure><=real> = tf.debugging.check_numerics(tf.sqrt(<real> + 0.871), 'root')",
    "<failure><=index> = 3 // <index>",
    "<failure><=real> = tf.reduce_sum(xs + <vector>)",
    (2, "<failure>steps.assign_add(1)"),
    "<failure><=index> = tf.gather([1, 0, 2], steps.assign_add(<index>) % 4)",
    (2, "<refusal>os.getloadavg()"),
    "<refusal><=count> = len(set(xs.numpy().tolist()))",
    "<refusal>steps.assign_add(1)",
    "<refusal><=real> = <real> + lazily(x)",
    "<failure><=real> = <real> + lazily(x)",
]

BRANCHES = [
    (2, "<failure>try:\n    <block>\nexcept tf.errors.InvalidArgumentError:\n    <update>"),
    "<failure>try:\n    <block>\nfinally:\n    <update>",
]

LAZY = """\
made = {"scale": None}


def lazily(x):
    if made["scale"] is None:
        made["scale"] = tf.Variable(0.5)
    return made["scale"] * x"""
