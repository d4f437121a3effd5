"""The networks as torch modules: for training and for the GPU. On the CPU they run as ONNX, without torch."""
