"""An embedded model's process: reads one line of JSON, answers with one, and serves until stdin closes."""

import json
import os
import signal
import sys
import threading
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from bot.llm.types import ModelUnavailable

CONTEXT_TOKENS = 8192
EMBEDDER_CONTEXT_TOKENS = 2048  # above the longest passage


class Published(NamedTuple):
    """Where a default model comes from."""

    repository: str
    megabytes: int


DEFAULTS = {
    "MODEL": Published("ibm-granite/granite-4.0-350m", 705),
    "EMBEDDING_MODEL": Published("ibm-granite/granite-embedding-97m-multilingual-r2", 220),
}


def default_model(variable: str) -> Path:
    """Returns the default model's file, which is downloaded and converted on first use."""
    import huggingface_hub

    repository, megabytes = DEFAULTS[variable]
    try:
        target = huggingface_hub.cached_assets_path("deskhand") / f"{repository.partition('/')[2]}-q8_0.gguf"
        if target.exists():
            return target
        print(f"Downloading {repository} ({megabytes} MB). This happens once.", file=sys.stderr)
        weights = huggingface_hub.snapshot_download(
            repository, allow_patterns=["*.json", "*.jinja", "*.safetensors"]
        )
        print("Converting it for llama.cpp.", file=sys.stderr)
        from bot.llm.embedded import granite

        convert = granite.convert_chat_model if variable == "MODEL" else granite.convert_embedder
        with TemporaryDirectory(dir=target.parent) as folder:  # so that half a file is never found
            convert(Path(weights), Path(folder, target.name))
            Path(folder, target.name).replace(target)
    except Exception as error:
        raise ModelUnavailable(
            f"{repository} could not be fetched ({type(error).__name__}). Check the connection to "
            f"huggingface.co and that {megabytes * 1.6 / 1000:.1f} GB of disk is free, "
            f"or set {variable} to the path of a .gguf file."
        ) from error
    return target


def serve(variable: str, file: Path, key: str, purpose: str) -> Any:
    import xllamacpp  # type: ignore[import-untyped]

    params = xllamacpp.CommonParams()
    params.model.path = str(file)
    params.hostnames, params.port, params.api_keys, params.n_parallel = ["127.0.0.1"], 0, [key], 1
    if variable == "MODEL":
        params.n_ctx, params.use_jinja, params.cache_ram_mib = CONTEXT_TOKENS, True, 512
    else:
        params.embedding, params.cache_ram_mib = True, 0
        params.n_ctx = params.n_batch = params.n_ubatch = EMBEDDER_CONTEXT_TOKENS
        half = max(1, (os.cpu_count() or 1) // 2)  # the other is for answers, or for a second server
        threads = half if purpose == "passages" else min(4, half)
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise ModelUnavailable(
            f"llama.cpp could not load {file}. Replace the file, or set {variable} to another .gguf file."
        ) from error


def _exit_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)  # there is nothing to save, and llama.cpp's threads are not to be waited for


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    order = json.loads(sys.stdin.readline())
    variable = order["variable"]
    if order["purpose"] == "passages_beside_bot" and sys.platform != "win32":
        os.nice(10)  # before any thread starts, as each inherits it
    parent_watch = threading.Thread(target=_exit_with_parent)
    parent_watch.start()
    answers, silence = os.fdopen(os.dup(1), "w"), os.open(os.devnull, os.O_WRONLY)
    os.dup2(silence, 1)
    try:
        file = Path(order["file"] or default_model(variable))
        os.dup2(silence, 2)  # llama.cpp's log, which may quote a prompt
        server = serve(variable, file, order["key"], order["purpose"])
        answer = {"address": server.listening_address}
    except ModelUnavailable as error:
        answer = {"error": str(error)}
    except Exception as error:
        answer = {"error": f"llama.cpp does not run here ({error}). Set {variable} to a hosted model."}
    print(json.dumps(answer), file=answers, flush=True)
    parent_watch.join()


if __name__ == "__main__":
    main()
