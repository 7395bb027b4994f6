"""Hot loops, built again for XLA with the shapes that they are called with.

XLA is given only what changes nothing, and every check in that becomes part of one flag. If the
flag is down, TensorFlow's own kernels run it again, and raise what they raise.

    allowed             which ops may go, and why a loop may not
    builder             where each op goes, constants, and the flag
    rules, lists        ops that need a check, and lists as dense buffers
    scan, sums, loops   a loop, with what it need not do on each trip moved out of it
    evaluator           a function, op by op
    stages, kernels     the part of a call that goes to XLA, and its compiled forms
    hot                 counting, and running the stages
"""

from inscope._xla.allowed import is_own_device
from inscope._xla.hot import NOT_HOT, watch

__all__ = ["NOT_HOT", "is_own_device", "watch"]
