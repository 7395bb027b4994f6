"""Read a TensorFlow 1 model, recover its structure, and emit it again as functional ops.

locating, files, metagraph      what is on disk, and what its collections say
graph, ops, lowering            one flat graph of known ops, cut down to what is asked for
scopes, blocks, handles         which loop or branch each node is in, and which state it touches
emit, loops, branches ...       the same computation, inside a `tf.function`
state, computation, model       the object that the user holds
adapter, counterparts           the same behind `tf.saved_model.load`
report, upgrade, destination    the commands
"""

from inscope._tf1.adapter import adapt_saved_model_load
from inscope._tf1.model import load_v1

__all__ = ["adapt_saved_model_load", "load_v1"]
