"""However a GraphDef is damaged, loading it either works or raises a LoadError."""

import tempfile
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import inscope
from tf1.support import Recorded, v1

FROZEN = Recorded("frozen")
DATA = FROZEN.path.read_bytes()
CONTROL_OPS = ["Enter", "Exit", "Merge", "Switch", "NextIteration", "LoopCond", "ControlTrigger"]
OTHER_OPS = ["Identity", "TensorArrayV3", "TensorArrayReadV3", "Assign", "While", "Const", "Odd"]
SETTINGS = {"deadline": None, "derandomize": True, "suppress_health_check": list(HealthCheck)}


def damage(graph_def, random):
    """One random change, more often than not to the control flow."""
    nodes = list(graph_def.node)
    node = random.choice(random.choice([nodes, [n for n in nodes if n.op in CONTROL_OPS]]))
    other = random.choice(nodes)
    change = random.choice(["remove", "op", "name", "rewire", "add", "cut", "attr", "no attr"])
    if change == "remove":
        graph_def.node.remove(node)
    elif change == "op":
        node.op = random.choice([*CONTROL_OPS, *OTHER_OPS, other.op])
    elif change == "name":
        node.name = random.choice([other.name, "", "a b"])
    elif change == "add":
        node.input.append(random.choice([other.name, f"^{other.name}"]))
    elif change == "rewire" and node.input:
        source = other.name + random.choice(["", ":1", ":9", ":-1"])
        node.input[random.randrange(len(node.input))] = source
    elif change == "cut" and node.input:
        del node.input[random.randrange(len(node.input))]
    elif change == "attr" and node.attr and other.attr and other is not node:
        value = other.attr[random.choice(sorted(other.attr))]
        node.attr[random.choice(sorted(node.attr))].CopyFrom(value)
    elif node.attr:
        del node.attr[random.choice(sorted(node.attr))]


def check_loads_or_refuses(data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "g.pb")
        path.write_bytes(data)
        try:
            model = inscope.load_v1(path, **FROZEN.names)
        except inscope.LoadError as error:
            assert str(error) and "\n" not in str(error)
        else:
            assert model.signatures["serving_default"].structured_outputs.keys() == {"y", "state"}


@settings(max_examples=150, **SETTINGS)
@given(st.randoms(use_true_random=True), st.integers(1, 3))
def test_damaged_nodes(random, count):
    graph_def = v1.GraphDef.FromString(DATA)
    for _ in range(count):
        damage(graph_def, random)
    check_loads_or_refuses(graph_def.SerializeToString())


@settings(max_examples=60, **SETTINGS)
@given(st.integers(0, len(DATA) - 1), st.binary(max_size=2), st.booleans())
def test_damaged_bytes(position, patch, truncated):
    rest = b"" if truncated else DATA[position + len(patch) :]
    check_loads_or_refuses(DATA[:position] + patch + rest)
