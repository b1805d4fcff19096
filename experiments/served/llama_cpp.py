"""A real llama.cpp server on loopback, for a SmolLM2 model.

It needs `llama-server` on the PATH and the `gguf` library. Neither is a dependency of ga-mt.
"""

import json
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

from ga_mt.models.hub import find_transformer

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
ALIAS = "smol"
"""The name under which the server offers the model."""
SLOTS = 4


def write_gguf(model: str, path: Path) -> None:
    """conda-forge's llama.cpp comes without the converter, and is slow in half precision."""
    import gguf
    from safetensors.torch import load_file

    folder = find_transformer(model).folder
    config, tokenizer, chat = (
        json.loads((folder / f"{name}.json").read_bytes())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(partial := path.with_suffix(".partial"), "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weight in load_file(folder / "model.safetensors").items():
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring dimensions, and transformers the two halves of a head.
            halves = weight.reshape(count, 2, -1, weight.shape[1])
            weight = halves.transpose(1, 2).reshape(weight.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weight.float().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.rename(path)


def _is_ready(port: int) -> bool:
    with suppress(OSError):
        connection = HTTPConnection("127.0.0.1", port, timeout=10)
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


@contextmanager
def llama_server(work: Path, model: str = MODEL, slots: int = SLOTS) -> Iterator[str]:
    """Yield the server's address. The GGUF file and the server's log are kept in `work`."""
    work.mkdir(parents=True, exist_ok=True)
    path = work / f"{model.rpartition('/')[2]}.gguf"
    if not path.exists():
        write_gguf(model, path)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["llama-server", "-m", str(path), "--alias", ALIAS, "--offline", "--no-ui"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--threads", "1"]
    command += ["--parallel", str(slots), "--ctx-size", "4096", "--kv-unified"]
    log = work / f"llama-server-{port}.log"
    with log.open("wb") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            while not _is_ready(port):
                if process.poll() is not None:
                    raise SystemExit(f"llama-server did not start; see {log}")
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()
