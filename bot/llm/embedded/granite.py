"""Converts Granite's chat model and embedder from their safetensors to Q8_0 GGUF, without torch."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from bot.llm.types import Json

Weights = NDArray[np.float32]


def convert_chat_model(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, "granite")
    _add_common(writer, folder, config, "dbrx")
    writer.add_feed_forward_length(config["shared_intermediate_size"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)
    tensors = _chat_tensors(folder / "model.safetensors", config)
    _write(writer, ((f"{name}.weight", weights) for name, weights in tensors))


def convert_embedder(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, "modern-bert")
    tokenizer = _add_common(writer, folder, config, "granite-embed-multi-97m")
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_layer_norm_eps(config["norm_eps"])
    writer.add_rope_freq_base(config["global_rope_theta"])
    writer.add_rope_freq_base_swa(config["local_rope_theta"])
    writer.add_sliding_window(config["local_attention"])
    writer.add_sliding_window_pattern(config["global_attn_every_n_layers"])
    writer.add_string("modern-bert.hidden_activation", config["hidden_activation"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.CLS)
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["cls_token_id"])
    writer.add_eos_token_id(config["sep_token_id"])
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MODERN_BERT, config["num_hidden_layers"])
    stored = SafetensorsLocal(folder / "model.safetensors").tensors.items()
    _write(writer, ((str(names.get_name(name, (".weight",))), _weights(tensor)) for name, tensor in stored))


def _add_common(writer: gguf.GGUFWriter, folder: Path, config: Json, pre_tokenizer: str) -> Json:
    """Writes the model's shape and vocabulary, and returns the tokenizer's description."""
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    tokenizer: Json = json.loads((folder / "tokenizer.json").read_bytes())
    tokens, kinds = [""] * config["vocab_size"], [gguf.TokenType.NORMAL] * config["vocab_size"]
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number] = text
    for added in tokenizer["added_tokens"]:
        control = added["special"] or added["content"].startswith("<|")
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if control else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    return tokenizer


def _write(writer: gguf.GGUFWriter, tensors: Iterable[tuple[str, Weights]]) -> None:
    for name, weights in tensors:
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(name, gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _weights(tensor: LocalTensor) -> Weights:
    return gguf.dequantize(tensor.mmap_bytes(), gguf.GGMLQuantizationType.BF16).reshape(tensor.shape)


def _chat_tensors(file: Path, config: Json) -> Iterator[tuple[str, Weights]]:
    """Yields each tensor under llama.cpp's name for it."""
    stored = SafetensorsLocal(file).tensors

    def load(name: str) -> Weights:
        return _weights(stored[f"model.{name}.weight"])

    yield "token_embd", load("embed_tokens")
    yield "output_norm", load("norm")
    for number in range(config["num_hidden_layers"]):
        layer, block = f"layers.{number}", f"blk.{number}"
        gate, up = np.split(load(f"{layer}.shared_mlp.input_linear"), 2)
        yield f"{block}.attn_norm", load(f"{layer}.input_layernorm")
        yield f"{block}.ffn_norm", load(f"{layer}.post_attention_layernorm")
        yield f"{block}.attn_q", _rope_order(load(f"{layer}.self_attn.q_proj"), config["num_attention_heads"])
        yield f"{block}.attn_k", _rope_order(load(f"{layer}.self_attn.k_proj"), config["num_key_value_heads"])
        yield f"{block}.attn_v", load(f"{layer}.self_attn.v_proj")
        yield f"{block}.attn_output", load(f"{layer}.self_attn.o_proj")
        yield f"{block}.ffn_gate", gate
        yield f"{block}.ffn_up", up
        yield f"{block}.ffn_down", load(f"{layer}.shared_mlp.output_linear")


def _rope_order(weights: Weights, heads: int) -> Weights:
    """Reorders rows: llama.cpp rotates neighbours, where transformers rotates the two halves of a head."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
