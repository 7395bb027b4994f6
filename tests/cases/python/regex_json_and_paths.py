"""Text tools of the standard library work on names and settings inside a step."""

import itertools
import json
import pathlib
import re

import tensorflow as tf

settings = {"skip": "bias$", "text": '{"gain": 2}', "folder": pathlib.Path("runs")}
written = []


@tf.function
def decay(weights):
    gain = json.loads(settings["text"])["gain"]
    kept = {k: v * gain for k, v in weights.items() if not re.search(settings["skip"], k)}
    written.append(str(settings["folder"] / f"{len(written)}.json"))
    groups = itertools.groupby(sorted(kept), key=lambda name: name.split("/")[0])
    return {group: tf.add_n([kept[name] for name in names]) for group, names in groups}


def run():
    weights = {k: tf.constant(1.0) for k in ("a/kernel", "a/bias", "b/kernel", "b/gamma")}
    first = decay(weights)
    settings.update(skip="gamma", text='{"gain": 3}')
    return first, decay(weights), written
