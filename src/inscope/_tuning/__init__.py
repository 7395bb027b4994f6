"""A quicker copy of a finished function, for the calls that no tape records.

TensorFlow's own optimiser keeps all of a loop's variables and trips, and every read of a variable.
These passes run after the gradients are built, so they see the forward and the backward loop
together. They change no arithmetic.
"""

from inscope._tuning.passes import opened, original_names, prune, tuned_definitions

__all__ = ["opened", "original_names", "prune", "tuned_definitions"]
