"""Writes Hugging Face's distilgpt2 as the GGUF file that llama.cpp loads."""

import json
import sys

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file


def downloaded(name):
    return hf_hub_download("distilbert/distilgpt2", name)


def read_json(name):
    with open(downloaded(name)) as file:
        return json.load(file)


config, tokenizer = read_json("config.json"), read_json("tokenizer.json")["model"]
writer = gguf.GGUFWriter(sys.argv[1], "gpt2")
writer.add_block_count(config["n_layer"])
writer.add_context_length(config["n_ctx"])
writer.add_embedding_length(config["n_embd"])
writer.add_feed_forward_length(4 * config["n_embd"])
writer.add_head_count(config["n_head"])
writer.add_layer_norm_eps(config["layer_norm_epsilon"])
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("gpt-2")
writer.add_token_list(sorted(tokenizer["vocab"], key=tokenizer["vocab"].get))
writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in tokenizer["merges"]])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config["n_layer"])
for name, tensor in load_file(downloaded("model.safetensors")).items():
    if name.endswith(".attn.bias"):
        continue
    # GPT-2 keeps its layers' matrices transposed.
    is_matrix = tensor.ndim == 2 and ".wpe." not in name
    tensor = tensor.T if is_matrix and ".h." in name else tensor
    writer.add_tensor(
        names.get_name(name, (".weight", ".bias")),
        np.ascontiguousarray(tensor, np.float16 if is_matrix else np.float32),
    )
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
