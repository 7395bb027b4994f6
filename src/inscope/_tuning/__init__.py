"""A quicker copy of a finished function, for the calls that no tape records.

TensorFlow optimises the ops in a loop but never the loop itself. These passes run after the
gradients are built, so they see the forward and the backward loop together. They change no
arithmetic, so the copy's results are the original's.
"""

from inscope._tuning.passes import original_names, tuned_definitions

__all__ = ["original_names", "tuned_definitions"]
