"""Write a Llama model's folder as a float32 GGUF file: `python gguf_model.py FOLDER FILE`."""

import json
import sys
from pathlib import Path

import gguf
from safetensors.torch import load_file

folder = Path(sys.argv[1])
config, tokenizer, settings = (
    json.loads((folder / f"{name}.json").read_text("utf-8"))
    for name in ("config", "tokenizer", "tokenizer_config")
)
layers = config["num_hidden_layers"]
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

writer = gguf.GGUFWriter(sys.argv[2], "llama")
writer.add_block_count(layers)
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads["q_proj"])
writer.add_head_count_kv(heads["k_proj"])
writer.add_rope_freq_base(config["rope_theta"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
special = {each["content"] for each in tokenizer["added_tokens"]}
kinds = gguf.TokenType
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types([kinds.CONTROL if each in special else kinds.NORMAL for each in tokens])
writer.add_token_merges(tokenizer["model"]["merges"])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_add_bos_token(False)
writer.add_chat_template(settings["chat_template"])

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
for name, weights in load_file(folder / "model.safetensors").items():
    rows = weights.float()
    if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbours, and not halves
        rows = rows.unflatten(0, (count, 2, -1)).transpose(1, 2).flatten(0, 2)
    writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), rows.numpy())
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
