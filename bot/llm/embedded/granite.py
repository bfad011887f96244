"""Converts granite-4.0-350m from its publisher's safetensors to a Q8_0 GGUF, without torch."""

import json
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
from gguf.utility import SafetensorsLocal
from numpy.typing import NDArray

from bot.llm.types import Json

Weights = NDArray[np.float32]


def convert(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, "granite")
    _add_shape(writer, config)
    _add_vocabulary(writer, folder, config["vocab_size"])
    for name, weights in _tensors(folder / "model.safetensors", config):
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(f"{name}.weight", gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["shared_intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def _add_vocabulary(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens, kinds = [""] * size, [gguf.TokenType.NORMAL] * size
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number] = text
    for added in tokenizer["added_tokens"]:
        control = added["special"] or added["content"].startswith("<|")
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if control else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("dbrx")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def _tensors(file: Path, config: Json) -> Iterator[tuple[str, Weights]]:
    """Each tensor, under llama.cpp's name for it."""
    stored = SafetensorsLocal(file).tensors

    def load(name: str) -> Weights:
        tensor = stored[f"model.{name}.weight"]
        return gguf.dequantize(tensor.mmap_bytes(), gguf.GGMLQuantizationType.BF16).reshape(tensor.shape)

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
    """llama.cpp rotates neighbouring rows, where transformers rotates the two halves of a head."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
