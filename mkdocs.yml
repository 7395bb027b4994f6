site_name: inscope
site_description: Write TensorFlow as you would eagerly, and it runs the same in graph mode.
theme:
  name: readthedocs
  # The highlighter is loaded from the network.
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Start: index.md
  - Speeding up eager code: compile.md
  - State: state.md
  - Loops and branches: loops.md
  - Hot loops: hot-loops.md
  - Random numbers and shapes: random-and-shapes.md
  - Gradients: gradients.md
  - Failures, set-up and threads: failures.md
  - Keras: keras.md
  - Other libraries: libraries.md
  - TensorFlow 1 models: tf1.md
  - Distribution and export: distribution.md
  - Refusals: refusals.md
  - Differences from eager: differences.md
  - Reference: reference.md
  - Performance: performance.md
  - Architecture: architecture.md
