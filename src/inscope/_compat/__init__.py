"""Every private TensorFlow and Keras name that inscope uses, one file a topic."""
