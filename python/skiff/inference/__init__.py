"""The API of paddle.inference. It can be used beside the real Paddle, in one process.

from skiff import inference

predictor = inference.create_predictor(inference.Config("ch_PP-OCRv4_det_infer"))
predictor.get_input_handle("x").copy_from_cpu(pixels)
predictor.run()
result = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
"""

from ._config import Config
from ._enums import DataType, PlaceType, PrecisionType, get_num_bytes_of_data_type
from ._predictor import Predictor, PredictorPool, create_predictor
from ._tensor import Tensor
from ._version import get_trt_compile_version, get_trt_runtime_version, get_version

__all__ = [
    "Config",
    "DataType",
    "PlaceType",
    "PrecisionType",
    "Predictor",
    "PredictorPool",
    "Tensor",
    "create_predictor",
    "get_num_bytes_of_data_type",
    "get_trt_compile_version",
    "get_trt_runtime_version",
    "get_version",
]
