"""Runs a function in a fresh process, without importing TensorFlow again.

TensorFlow cannot be forked once it has run an op. So `start` forks a server while TensorFlow is
imported but unused, and each `run` is a fork of that server.
"""

import functools
import gc
import importlib
import importlib.util
import logging
import multiprocessing.connection
import os
import signal
import socket
import sys
import traceback

_PRELOADED = ["keras", "tf_keras", "numpy.random", "inscope._report"]
_server = None


def start():
    """Call this before TensorFlow runs anything in this process. A second call does nothing."""
    global _server
    if _server is not None:
        return
    importlib.import_module("tensorflow")
    # Otherwise each collection walks all of TensorFlow's objects, and a fork copies their pages.
    gc.freeze()
    _server, requests = socket.socketpair()
    _fork(_serve, requests)
    requests.close()


def run(function, *args):
    """Returns `function(*args)`. The function, its arguments and its result must pickle."""
    start()
    ours, theirs = multiprocessing.Pipe()
    with ours:
        with theirs:
            # The child writes where this process does now, so that pytest captures it.
            socket.send_fds(_server, [b"."], [theirs.fileno(), 1, 2])
        ours.send((function, args))
        child = ours.recv()
        try:
            failure, result = ours.recv()
        except EOFError:
            raise AssertionError("the process died") from None
        except BaseException:
            os.kill(child, signal.SIGKILL)
            raise
    assert not failure, failure
    return result


def _fork(function, *args):
    """Runs the function in a child that never returns to the caller's frames."""
    sys.stdout.flush()
    sys.stderr.flush()
    if os.fork():
        return
    try:
        function(*args)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _serve(requests):
    _server.close()
    logging.root.handlers.clear()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while handles := socket.recv_fds(requests, 1, 3)[1]:
        _fork(_answer, requests, _preload(), *handles)
        for handle in handles:
            os.close(handle)


@functools.cache
def _preload():
    """Imports once what each child would import. Returns any error, for the caller to raise."""
    try:
        for name in filter(importlib.util.find_spec, _PRELOADED):
            importlib.import_module(name)
        with importlib.import_module("inscope").enable():
            pass
    except Exception:
        return traceback.format_exc()
    gc.freeze()
    return ""


def _answer(requests, failure, handle, output, errors):
    requests.close()
    os.dup2(output, 1)
    os.dup2(errors, 2)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    caller = multiprocessing.connection.Connection(handle)
    caller.send(os.getpid())
    try:
        function, args = caller.recv()
        answer = failure, None if failure else function(*args)
    except BaseException:
        answer = traceback.format_exc(), None
    sys.stdout.flush()
    sys.stderr.flush()
    caller.send(answer)
