"""A network's 8-bit twin, which a CPU runs two to three times as fast."""

import logging
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import onnx

from iristools.model import onnx_runtime

INTEGER_OPERATORS = ("Conv", "Relu", "Add", "Resize")


def quantized(graph: np.ndarray, inputs: Iterable[np.ndarray]) -> np.ndarray:
    """ONNX bytes whose inner layers work on 8-bit integers, over the ranges that these inputs (1, …) reach."""
    runtime = onnx_runtime()
    from onnxruntime import quantization

    feeds = ({"input": x} for x in inputs)

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(feeds, None)

    with tempfile.TemporaryDirectory() as folder:
        folded, twin = Path(folder, "folded.onnx"), Path(folder, "twin.onnx")
        options = runtime.SessionOptions()  # this folds the batch normalisation into the convolutions
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(folded)
        runtime.InferenceSession(graph.tobytes(), options, providers=["CPUExecutionProvider"])
        logging.root.addHandler(quiet := logging.NullHandler())  # or the quantiser prints advice, and stays on
        try:
            quantization.quantize_static(
                folded,
                twin,
                Reader(),
                quant_format=quantization.QuantFormat.QOperator,
                activation_type=quantization.QuantType.QUInt8,
                per_channel=True,
                # Processors without VNNI add two products in 16 bits. With 7-bit weights that sum cannot saturate.
                reduce_range=True,
                nodes_to_quantize=_inner(onnx.load(folded).graph.node),
            )
        finally:
            logging.root.removeHandler(quiet)
        return np.fromfile(twin, np.uint8)


def _inner(nodes: Sequence[onnx.NodeProto]) -> list[str]:
    """The nodes between two convolutions. The first and last layers cost little, and would lose the most."""
    after, before = set[str](), set[str]()  # tensors that follow a convolution, and that lead to one
    for node in nodes:
        after.update(node.output if node.op_type == "Conv" or after.intersection(node.input) else ())
    for node in reversed(nodes):
        before.update(node.input if node.op_type == "Conv" or before.intersection(node.output) else ())
    inner = (node for node in nodes if after.intersection(node.input) and before.intersection(node.output))
    return [node.name for node in inner if node.op_type in INTEGER_OPERATORS]
