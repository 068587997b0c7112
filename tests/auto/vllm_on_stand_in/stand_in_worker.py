"""Takes the place of vLLM's model. Its API server, scheduler and metrics stay the real ones."""

import ctypes

import torch
from vllm.v1 import kv_cache_interface as cache
from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager
from vllm.v1.outputs import ModelRunnerOutput
from vllm.v1.worker import worker_base

ANY_TOKEN = 42
STEP_S, TOKEN_S = 0.02, 0.0001


def run_step(tokens):
    """A small batch waits for the memory, and a large one for the cores."""
    seconds, core_share = STEP_S + TOKEN_S * tokens, min(1, 0.6 + tokens / 500)
    ctypes.CDLL("libnvidia-ml.so.1").stand_in_work(0, ctypes.c_double(seconds), ctypes.c_double(core_share))


class StandInWorker(worker_base.WorkerBase):
    def init_device(self):
        self.prompt_left = {}

    def execute_model(self, step):
        for request in step.scheduled_new_reqs:
            self.prompt_left[request.req_id] = len(request.prompt_token_ids) - request.num_computed_tokens
        tokens_of = step.num_scheduled_tokens
        if tokens_of:
            run_step(sum(tokens_of.values()))
        for name, tokens in tokens_of.items():
            self.prompt_left[name] -= tokens
        answers = [[] if self.prompt_left[name] > 0 else [ANY_TOKEN] for name in tokens_of]
        return ModelRunnerOutput(req_ids=list(tokens_of), sampled_token_ids=answers)

    def get_kv_cache_layer_configs(self):
        manager = cache.ManagerConfig(FullAttentionManager, FullAttentionManager.Params())
        shape = {"block_size": self.cache_config.block_size, "num_kv_heads": 1, "head_size": 8, "dtype": torch.float16}
        return {"layers.0.attention": cache.KVCacheLayerConfig(manager, cache.AttentionSpec(**shape))}

    def _answer_with(value):
        return lambda self, *arguments, **options: value

    get_supported_tasks = _answer_with(("generate",))
    get_supported_kv_cache_layouts = _answer_with(["LBHNC"])
    determine_available_memory = _answer_with(8 << 20)
    compile_or_warm_up_model = _answer_with(worker_base.CompilationTimes(0, 0))
    get_kv_connector_handshake_metadata = reset_encoder_cache = initialize_from_config = load_model = _answer_with(None)
