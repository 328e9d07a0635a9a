"""Translation of JAX functions to ONNX. Its modules need the `onnx` extra."""
