"""What every part of the tracer shares: the trace, the way back into the interpreter, the kinds."""
