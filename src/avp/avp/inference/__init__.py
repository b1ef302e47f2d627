"""Pretrained networks: the model list, downloads, conversion to ONNX, and ONNX Runtime sessions."""
