"""Runs a function in a fresh process, without importing TensorFlow again.

TensorFlow cannot be forked once it has run an op. So `start` forks a server while TensorFlow is
imported but unused, and each `run` is a fork of that server.
"""

import gc
import importlib
import importlib.util
import logging
import multiprocessing.connection
import multiprocessing.reduction
import os
import signal
import sys
import traceback

_PRELOADED = ["keras", "tf_keras", "inscope._install", "inscope._report"]
_server = None


def start():
    """Call this before TensorFlow runs anything in this process. A second call does nothing."""
    global _server
    if _server is not None:
        return
    importlib.import_module("tensorflow")
    # Otherwise each collection walks all of TensorFlow's objects, and a fork copies their pages.
    gc.freeze()
    _server, requests = multiprocessing.Pipe()
    if _fork(_serve, requests):
        requests.close()


def run(function, *args):
    """Returns `function(*args)`. The function, its arguments and its result must pickle."""
    start()
    ours, theirs = multiprocessing.Pipe()
    with ours:
        with theirs:
            _server.send(None)
            multiprocessing.reduction.send_handle(_server, theirs.fileno(), None)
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
    if child := os.fork():
        return child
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
    while True:
        try:
            requests.recv()
        except EOFError:
            return
        handle = multiprocessing.reduction.recv_handle(requests)
        for name in _PRELOADED:
            if importlib.util.find_spec(name):
                importlib.import_module(name)
        gc.freeze()
        _fork(_answer, requests, handle)
        os.close(handle)


def _answer(requests, handle):
    requests.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    caller = multiprocessing.connection.Connection(handle)
    caller.send(os.getpid())
    try:
        function, args = caller.recv()
        answer = "", function(*args)
    except BaseException:
        answer = traceback.format_exc(), None
    sys.stdout.flush()
    sys.stderr.flush()
    caller.send(answer)
