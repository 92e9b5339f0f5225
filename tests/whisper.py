"""OpenAI's whisper-tiny in faster-whisper's format, converted without PyTorch."""

import json
import shutil

import numpy as np
from ctranslate2.specs import WhisperSpec
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

REPOSITORY = "openai/whisper-tiny"


def convert(folder):
    def fetch(name):
        return hf_hub_download(REPOSITORY, name)

    with open(fetch("config.json"), encoding="utf-8") as file:  # noqa: PTH123
        config = json.load(file)
    weights = {
        name.removeprefix("model."): w for name, w in load_file(fetch("model.safetensors")).items()
    }

    def linear(spec, *names):
        spec.weight = np.concatenate([weights[f"{name}.weight"] for name in names])
        no_bias = np.zeros(config["d_model"], dtype=np.float32)
        spec.bias = np.concatenate([weights.get(f"{name}.bias", no_bias) for name in names])

    def norm(spec, name):
        spec.gamma, spec.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def attention(spec, name, *fused):
        norm(spec.layer_norm, f"{name}_layer_norm")
        for target, parts in zip(spec.linear, (*fused, ["out"]), strict=True):
            linear(target, *(f"{name}.{part}_proj" for part in parts))

    sides = ("encoder", "decoder")
    spec = WhisperSpec(
        *(config[f"{side}_{size}"] for side in sides for size in ("layers", "attention_heads"))
    )
    for side in sides:
        stack = getattr(spec, side)
        stack.position_encodings.encodings = weights[f"{side}.embed_positions.weight"]
        norm(stack.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(stack.layer):
            name = f"{side}.layers.{number}"
            attention(layer.self_attention, f"{name}.self_attn", "qkv")
            if side == "decoder":
                attention(layer.attention, f"{name}.encoder_attn", "q", "kv")
            norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            linear(layer.ffn.linear_0, f"{name}.fc1")
            linear(layer.ffn.linear_1, f"{name}.fc2")
    linear(spec.encoder.conv1, "encoder.conv1")
    linear(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights[
        "decoder.embed_tokens.weight"
    ]

    tokenizer = Tokenizer.from_file(fetch("tokenizer.json"))
    spec.register_vocabulary([tokenizer.id_to_token(i) for i in range(config["vocab_size"])])
    spec.config.suppress_ids = config["suppress_tokens"]
    spec.config.suppress_ids_begin = config["begin_suppress_tokens"]
    first, last = (tokenizer.token_to_id(token) for token in ("<|en|>", "<|translate|>"))
    spec.config.lang_ids = list(range(first, last))
    spec.config.alignment_heads = []
    spec.validate()
    spec.optimize()
    spec.save(str(folder))
    shutil.copy(fetch("tokenizer.json"), folder / "tokenizer.json")
    return folder
