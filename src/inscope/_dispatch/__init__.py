"""Generated entries, the cache, write-back and fallback.

function   the `tf.function` objects, and the patches that route their calls to a `Caller`
caller     tries each entry in turn; on a miss asks `compiler`, and on a refusal falls back
budget     whether another trace is likely to pay
compiler   one trace, from the arguments to an entry
entry      the generated source: nodes and guards, the run, then what `write_back` planned
saving     the calls that a saved model is to hold
guest      tracing inside a graph that is not ours
"""
