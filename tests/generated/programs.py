"""Whole programs: state, helpers, a compiled function, and a driver that calls it.

A program is the source of a module that knows nothing of inscope. It defines:

    main          decorated with `@tf.function`
    state()       everything that outlives a call
    drive(call)   makes each call as `call(function, *arguments)`, and changes state between them
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable

from hypothesis import strategies

from generated import failures, grammar
from generated.writer import Plan, Writer

SIZE = 12
HELPER_SIZE = 3
SHARED = {"global", "attribute", "item"}
HOMES = ["local", "local", "attribute", "attribute", "global", "cell", "item"]
PARAMETERS = "x, n, xs"
SIGNATURE = (
    "(input_signature=[tf.TensorSpec([]), tf.TensorSpec([], tf.int32), tf.TensorSpec([None])])"
)
OUTER_TAPE = """\
with tf.GradientTape() as tape:
    tape.watch([x, xs])
{calls}
    leaves = tf.nest.flatten([results, {state}])
    floats = [leaf for leaf in leaves if tf.is_tensor(leaf) and leaf.dtype.is_floating]
    loss = x + sum(tf.reduce_sum(tf.sin(leaf)) for leaf in floats)
call(tape.gradient, loss, [{sources}], None, "zero")"""


@strategies.composite
def programs(draw: strategies.DrawFn) -> str:
    # Hypothesis mixes constants from the code under test into the integers that it draws, so
    # any edit there would change a seeded run. It leaves booleans alone.
    def below(limit: int) -> int:
        bits = [draw(strategies.booleans()) for _ in range(limit.bit_length() + 1)]
        return sum(bit << place for place, bit in enumerate(reversed(bits))) * limit >> len(bits)

    return write_program(below)


def write_program(below: Callable[[int], int], size: int = SIZE) -> str:
    """`below(limit)` makes each choice, as `random.randrange` would."""
    plan = _make_plan(below)
    style = plan.pick(["function", "closure", "method"])
    functions, methods = _helpers(plan)
    main = _main(plan, style, size)
    (methods if style == "method" else functions).append(main)
    driver = _driver(plan, ["box.main", "other.main"] if style == "method" else ["main"])
    text = "\n".join([*functions, *methods, driver])
    setup, names = _setup(plan, text)
    if "lazily(" in text:
        setup, names = f"{setup}\n{failures.LAZY}", [*names, "made"]
    if style == "closure":
        names.append("*cells()")
    if "Box.extra" in text:
        names.append('getattr(Box, "extra", None)')
    state = _define("state()", [f"return [{', '.join(names)}]"])
    body = "\n\n\n".join([_class(plan, text, methods), setup, *functions, state, driver])
    imports = "".join(
        f"import {name}\n" for name in ("collections", "io", "os") if f"{name}." in body
    )
    return f"{imports}\nimport tensorflow as tf\n\n\n{body}\n".lstrip()


def _make_plan(below: Callable[[int], int]) -> Plan:
    features = [*grammar.INITIAL, *grammar.TOPICS]
    focus = [*features, "items", "items", "table"][below(len(features) + 3)]
    plan = Plan(below, {*grammar.BASIC_KINDS, focus}, {}, focus)
    for feature in features:
        if plan.chance({"items": 45, "helper": 20}.get(feature, 15)):
            plan.features.add(feature)
    for kind in grammar.INITIAL:
        # A box that held a box would make boxes without end.
        homes = [home for home in HOMES if (kind, home) != ("object", "attribute")]
        plan.homes[kind] = [plan.pick(homes) for _ in range(1 + below(2))]
    return plan


def _define(heading: str, lines: list[str]) -> str:
    return f"def {heading}:\n" + textwrap.indent("\n".join(lines), "    ")


def _function(heading: str, writer: Writer, lines: list[str]) -> str:
    lines = [*lines, writer.fill(f"return <{writer.returns}>")]
    return _define(heading, writer.preamble() + lines)


def _helpers(plan: Plan) -> tuple[list[str], list[str]]:
    """Functions and methods. Each may call those before it, so that none recurses."""
    functions, methods = [], []
    for number in range(1 + plan.chance(30) if "helper" in plan.features else 0):
        writer = Writer(plan, SHARED | {"local"})
        plan.budget = HELPER_SIZE
        name, parameters, arguments = f"helper{number}", PARAMETERS, "<real>, <index>, xs"
        kind = plan.pick(sorted(plan.features & {"count", "items", "table", "object", "maybe"}))
        writer.readable.append((kind, "given"))
        parameters, arguments = f"{parameters}, given", f"{arguments}, <{kind}>"
        if plan.chance(40):
            writer.owners = ["self"]
            methods.append(_function(f"{name}(self, {parameters})", writer, writer.statements(1)))
            name = f"{plan.pick(['box', 'other'])}.{name}"
        else:
            functions.append(_function(f"{name}({parameters})", writer, writer.statements(1)))
        plan.helpers.append(f"{name}({arguments})")
    return functions, methods


def _main(plan: Plan, style: str, size: int) -> str:
    own = {"local", "cell"} if style == "closure" else {"local"}
    writer = Writer(plan, SHARED | own, returns="result")
    parameters = PARAMETERS
    if style == "method":
        writer.owners = ["self", "self", "box"]
        parameters = f"self, {parameters}"
    inner = [_inner_function(plan, writer)] if plan.chance(10) else []
    plan.budget = size - 3 * len(plan.helpers)
    lines = writer.statements(2 + plan.below(3))
    if plan.helpers and not re.search(r"helper\d\(|inner\(", "".join(lines)):
        lines.append(writer.fill("<=real> = <helper>"))
    # Otherwise most of what happens to a local would go unseen.
    seen = list(writer.locals)
    lines.append(f"return {', '.join([writer.fill('<result>'), *seen])}")
    main = _define(f"main({parameters})", writer.preamble() + inner + lines)
    main = f"@tf.function{SIGNATURE if plan.chance(50) else ''}\n{main}"
    return _enclose(plan, main) if style == "closure" else main


def _inner_function(plan: Plan, outer: Writer) -> str:
    """A function in `main` that shares its locals."""
    writer = Writer(plan, outer.homes)
    writer.owners = outer.owners
    plan.budget = HELPER_SIZE
    lines = [*writer.statements(1), writer.fill("return <real>")]
    outer.locals.update(writer.locals)
    declarations = sorted(writer.declarations) + [f"nonlocal {name}" for name in writer.locals]
    plan.features.add("helper")
    plan.helpers.append("inner(<real>)")
    return _define("inner(x)", declarations + lines)


def _enclose(plan: Plan, main: str) -> str:
    cells = {f"cell_{kind}": kind for kind in _kinds_in(main, r"\bcell_")}
    lines = [f"{name} = {_initial(plan, kind)}" for name, kind in cells.items()]
    lines += [main, f"return main, lambda: [{', '.join(cells)}]"]
    return _define("build()", lines) + "\n\n\nmain, cells = build()"


def _kinds_in(text: str, prefix: str) -> list[str]:
    return [kind for kind in grammar.INITIAL if re.search(rf"{prefix}{kind}\b(?!\()", text)]


def _initial(plan: Plan, kind: str) -> str:
    if kind == "object":
        return plan.pick(["box", "other", "Box()"])
    return Writer(plan, set()).initial(kind)


def _class(plan: Plan, text: str, methods: list[str]) -> str:
    lines = [f"self.{kind} = {_initial(plan, kind)}" for kind in _kinds_in(text, r"\.")]
    members = [_define("__init__(self)", lines or ["pass"]), *methods]
    base = "(tf.Module)" if plan.chance(15) else ""
    return f"class Box{base}:\n" + textwrap.indent("\n\n".join(members), "    ")


def _setup(plan: Plan, text: str) -> tuple[str, list[str]]:
    """The module's variables, some of them aliases of each other, and their names."""
    values = {"box": "Box()", "other": "box" if plan.chance(25) else "Box()"}
    if "weight" in text:
        values["weight"] = "tf.Variable(0.5)"
    if "steps." in text:
        values["steps"] = "tf.Variable(0)"
    if "file=output" in text:
        values["output"] = "io.StringIO()"
    attributes = _kinds_in(text, r"\.")

    def start(kind: str) -> str:
        return f"box.{kind}" if kind in attributes and plan.chance(40) else _initial(plan, kind)

    values.update({f"global_{kind}": start(kind) for kind in _kinds_in(text, r"\bglobal_")})
    if items := _kinds_in(text, r'store\["'):
        values["store"] = "{" + ", ".join(f'"{kind}": {start(kind)}' for kind in items) + "}"
    return "\n".join(f"{name} = {value}" for name, value in values.items()), list(values)


def _driver(plan: Plan, callees: list[str]) -> str:
    plan.helpers, plan.budget = [], 4
    writer = Writer(plan, SHARED)
    lines = []
    length = plan.pick([2, 3, 1])
    for number in range(3):
        if number and plan.chance(30):
            lines.append(writer.fill("<update>"))
        if plan.chance(15):
            length = plan.pick([2, 3, 1, 0])
        row = ", ".join(["<float>"] * length)
        lines.append(writer.fill("x, n = tf.constant(<float>), tf.constant(<small>)"))
        lines.append(writer.fill(f"xs = tf.constant([{row}])"))
        lines.append(f"call({plan.pick(callees)}, {PARAMETERS})")
    if plan.chance(12):
        lines.append(_outer_tape(plan, writer, lines.pop()))
    if "random" in plan.features:
        # The last draw shows that the calls have left the stream where eager code leaves it.
        lines = ["tf.random.set_seed(1)", *lines, "call(tf.random.uniform, [])"]
    return _define("drive(call)", writer.preamble() + lines)


def _outer_tape(plan: Plan, writer: Writer, call: str) -> str:
    """With two calls under the tape, the gradient also flows through the state between them."""
    calls = f"    results = [{', '.join([call] * (1 + plan.chance(40)))}]"
    state = writer.fill("<@real>, <@items>" if "items" in plan.features else "<@real>")
    sources = "x, xs, weight" if "variable" in plan.features else "x, xs"
    return OUTER_TAPE.format(calls=calls, state=state, sources=sources)
