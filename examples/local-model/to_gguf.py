"""Converts a SmolLM2 checkpoint (Llama layout, bf16, tied embeddings) to a GGUF file.

usage: to_gguf.py CHECKPOINT_DIR WEIGHTS_SHA256 OUT.gguf

llama.cpp's converter requires PyTorch. This script uses only the standard library.
"""

from __future__ import annotations

import hashlib
import json
import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ALIGNMENT = 32
TENSOR_F32, TENSOR_BF16 = 0, 30
VALUE_ARRAY = 9
TOKEN_NORMAL, TOKEN_CONTROL = 1, 3

GGUF_NAMES = {
    "embed_tokens": "token_embd",
    "norm": "output_norm",
    "layers": "blk",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "q_proj": "attn_q",
    "k_proj": "attn_k",
    "v_proj": "attn_v",
    "o_proj": "attn_output",
    "gate_proj": "ffn_gate",
    "up_proj": "ffn_up",
    "down_proj": "ffn_down",
}


@dataclass
class Tensor:
    name: str
    shape: list[int]
    data_type: int
    data: bytes


def encode_string(value: str) -> bytes:
    encoded = value.encode()
    return struct.pack("<Q", len(encoded)) + encoded


def encode_value(value: object) -> tuple[int, bytes]:
    """Returns the GGUF type code and the encoding of a metadata value."""
    if isinstance(value, bool):
        return 7, struct.pack("<?", value)
    if isinstance(value, int):
        return 4, struct.pack("<I", value)
    if isinstance(value, float):
        return 6, struct.pack("<f", value)
    if isinstance(value, str):
        return 8, encode_string(value)
    assert isinstance(value, list)
    # llama.cpp requires signed integers in arrays.
    item_type = 8 if isinstance(value[0], str) else 5
    items = b"".join(encode_value(item)[1] for item in value)
    return VALUE_ARRAY, struct.pack("<IQ", item_type, len(value)) + items


def build_metadata(directory: Path, config: dict[str, Any]) -> dict[str, object]:
    tokenizer = json.loads((directory / "tokenizer.json").read_bytes())
    tokenizer_config = json.loads((directory / "tokenizer_config.json").read_bytes())
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.__getitem__)
    control_ids = {
        added["id"] for added in tokenizer["added_tokens"] if added["special"]
    }
    return {
        "general.architecture": "llama",
        "llama.block_count": config["num_hidden_layers"],
        "llama.context_length": config["max_position_embeddings"],
        "llama.embedding_length": config["hidden_size"],
        "llama.feed_forward_length": config["intermediate_size"],
        "llama.attention.head_count": config["num_attention_heads"],
        "llama.attention.head_count_kv": config["num_key_value_heads"],
        "llama.attention.layer_norm_rms_epsilon": float(config["rms_norm_eps"]),
        "llama.rope.freq_base": float(config["rope_theta"]),
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "smollm",
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": [
            TOKEN_CONTROL if ids[token] in control_ids else TOKEN_NORMAL
            for token in tokens
        ],
        "tokenizer.ggml.merges": tokenizer["model"]["merges"],
        "tokenizer.ggml.bos_token_id": config["bos_token_id"],
        "tokenizer.ggml.eos_token_id": config["eos_token_id"],
        "tokenizer.ggml.add_bos_token": False,
        "tokenizer.chat_template": tokenizer_config["chat_template"],
    }


def bf16_to_f32(bf16: bytes) -> bytes:
    """Pads each value with zeros, since a bf16 is the upper half of an f32."""
    return b"".join(
        b"\0\0" + bf16[offset : offset + 2] for offset in range(0, len(bf16), 2)
    )


def interleave_head_rows(data: bytes, rows: int, heads: int) -> bytes:
    """Interleaves the two halves of each head's rows, as llama.cpp's rotary embedding expects."""
    width, half = len(data) // rows, rows // heads // 2
    order = (
        first + offset
        for head in range(0, rows, 2 * half)
        for first in range(head, head + half)
        for offset in (0, half)
    )
    return b"".join(data[row * width : (row + 1) * width] for row in order)


def iter_tensors(weights: bytes, config: dict[str, Any]) -> Iterator[Tensor]:
    data_offset = 8 + int.from_bytes(weights[:8], "little")
    heads = {
        "attn_q": config["num_attention_heads"],
        "attn_k": config["num_key_value_heads"],
    }
    for source, entry in json.loads(weights[8:data_offset]).items():
        if source == "__metadata__":
            continue
        parts = [
            GGUF_NAMES.get(part, part)
            for part in source.split(".")
            if part not in ("model", "self_attn", "mlp")
        ]
        start, end = entry["data_offsets"]
        shape, data_type = entry["shape"], TENSOR_BF16
        data = weights[data_offset + start : data_offset + end]
        if len(shape) == 1:
            data_type, data = TENSOR_F32, bf16_to_f32(data)
        elif parts[-2] in heads:
            data = interleave_head_rows(data, shape[0], heads[parts[-2]])
        yield Tensor(".".join(parts), shape, data_type, data)


def pad_to_alignment(data: bytes) -> bytes:
    return data + bytes(-len(data) % ALIGNMENT)


def write_gguf(path: Path, values: dict[str, object], items: list[Tensor]) -> None:
    header = b"GGUF" + struct.pack("<IQQ", 3, len(items), len(values))
    for key, value in values.items():
        code, encoded = encode_value(value)
        header += encode_string(key) + struct.pack("<I", code) + encoded
    offset = 0
    for item in items:
        rank = len(item.shape)
        layout = (rank, *reversed(item.shape), item.data_type, offset)
        header += encode_string(item.name) + struct.pack(f"<I{rank}QIQ", *layout)
        offset += len(pad_to_alignment(item.data))
    with path.open("wb") as out:
        out.write(pad_to_alignment(header))
        out.writelines(pad_to_alignment(item.data) for item in items)


def main(directory: str, sha256: str, output_path: str) -> None:
    checkpoint = Path(directory)
    weights = (checkpoint / "model.safetensors").read_bytes()
    if hashlib.sha256(weights).hexdigest() != sha256:
        sys.exit(f"{checkpoint}/model.safetensors does not have the SHA-256 {sha256}")
    config = json.loads((checkpoint / "config.json").read_bytes())
    write_gguf(
        Path(output_path),
        build_metadata(checkpoint, config),
        list(iter_tensors(weights, config)),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
