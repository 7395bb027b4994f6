"""A function asks about a file, the processors and the platform, and the file then appears."""

import ntpath
import os
import pathlib
import platform
import sys
import tempfile

import tensorflow as tf


def run():
    with tempfile.TemporaryDirectory() as folder:
        flag = os.path.join(folder, "stop")

        @tf.function
        def forward(x):
            stops = os.path.exists(flag) + pathlib.Path(folder, "stop").is_file()
            is_known = os.cpu_count() > 0 and platform.system() != "" and sys.version_info >= (3, 8)
            name = ntpath.basename(ntpath.join("C:\\runs", "model.h5"))
            return x * stops + float(is_known) + len(name)

        before = forward(tf.constant(1.0))
        pathlib.Path(flag).touch()
        return before, forward(tf.constant(1.0))
