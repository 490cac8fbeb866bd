"""Runs an ONNX file on onnxruntime's CPU or CUDA provider."""

import contextlib
import io
import os
from collections.abc import Iterator

import numpy as np

from .engine import Feeds, cuda_index, first_line
from .errors import RollcastError, naming_extras
from .seal import check_seal

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, when onnxruntime is imported
with naming_extras():
    import onnxruntime as ort
ort.disable_telemetry_events()  # for a process that had imported it already

_CUDA = "CUDAExecutionProvider"
# onnxruntime keeps arithmetic on shapes on the CPU by design. These operators never do such work.
_HEAVY = {"LSTM", "Scan", "MatMul", "Gemm", "Exp", "Log", "Sqrt", "Tanh", "Cos", "TopK", "BitwiseXor"}


class OnnxEngine:
    def __init__(self, content: bytes, source: object, device: str) -> None:
        check_seal(content, source)
        index = cuda_index(device)
        try:
            if index is None:
                self.session = ort.InferenceSession(content, session_options(), ["CPUExecutionProvider"])
            else:
                self.session = _cuda_session(content, index)
        except RollcastError:
            raise
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise RollcastError(
                f"onnxruntime cannot load {source} on {device}: {first_line(error)}"
            ) from error
        self.session.disable_fallback()
        self.metadata = self.session.get_modelmeta().custom_metadata_map
        self.outputs = [output.name for output in self.session.get_outputs()]

    def run(self, feeds: Feeds) -> list[np.ndarray]:
        return self.session.run(self.outputs, feeds)


def session_options() -> ort.SessionOptions:
    options = ort.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1  # the model spreads whole chunks over threads, and none spins when idle
    # The higher levels gain nothing on these graphs, and take a third of the loading time.
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.enable_mem_pattern = False  # it would keep a plan for every input shape
    # Tensors may name files of their own. Nothing can lie under the null device, so none is read.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    return options


def _cuda_session(content: bytes, index: int) -> ort.InferenceSession:
    if _CUDA not in ort.get_available_providers():
        raise RollcastError(
            "this onnxruntime is the CPU build, without CUDA: uninstall it and install the 'gpu' extra"
        )
    options = session_options()
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    provider = (_CUDA, {"device_id": index, "use_tf32": 0})  # TF32 costs 1e-3 in a closed loop
    with _held_back() as said:
        ort.preload_dlls()
        session = ort.InferenceSession(content, options, [provider], enable_fallback=False)
    if _CUDA not in session.get_providers():
        cause = said.getvalue().strip().partition("\n")[0] or "its libraries did not load"
        raise RollcastError(
            f"CUDA did not start ({cause}): it needs an NVIDIA driver, and the CUDA and cuDNN libraries "
            "of the 'gpu' extra"
        )
    parts = session.get_provider_graph_assignment_info()
    strays = {node.op_type for part in parts if part.ep_name != _CUDA for node in part.get_nodes()} & _HEAVY
    if strays:
        raise RollcastError(f"this onnxruntime left {', '.join(sorted(strays))} off CUDA: upgrade it")
    return session


@contextlib.contextmanager
def _held_back() -> Iterator[io.StringIO]:
    """onnxruntime prints why a library failed to load, and then logs it again at length."""
    ort.set_default_logger_severity(4)
    try:
        with contextlib.redirect_stdout(io.StringIO()) as said:
            yield said
    finally:
        ort.set_default_logger_severity(2)  # its default; the earlier level cannot be read
