"""The embedded model's process: reads one line of JSON, answers with one, and serves until stdin closes."""

import json
import os
import signal
import sys
import threading
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bot.llm.types import ModelUnavailable

REPOSITORY = "ibm-granite/granite-4.0-350m"
CONTEXT_TOKENS = 8192


def default_model() -> Path:
    """Downloaded and converted on first use."""
    import huggingface_hub

    try:
        target = huggingface_hub.cached_assets_path("deskhand") / "granite-4.0-350m-q8_0.gguf"
        if target.exists():
            return target
        print(f"Downloading {REPOSITORY} (705 MB). This happens once.", file=sys.stderr)
        weights = huggingface_hub.snapshot_download(
            REPOSITORY, allow_patterns=["*.json", "*.jinja", "*.safetensors"]
        )
        print("Converting it for llama.cpp.", file=sys.stderr)
        from bot.llm.embedded.granite import convert

        with TemporaryDirectory(dir=target.parent) as folder:  # so that half a file is never found
            convert(Path(weights), Path(folder, target.name))
            Path(folder, target.name).replace(target)
    except Exception as error:
        raise ModelUnavailable(
            f"{REPOSITORY} could not be fetched ({type(error).__name__}). Check the connection to "
            "huggingface.co and that 1.1 GB of disk is free, or set MODEL to the path of a .gguf file."
        ) from error
    return target


def serve(file: Path, key: str) -> Any:
    import xllamacpp  # type: ignore[import-untyped]

    params = xllamacpp.CommonParams()
    params.model.path = str(file)
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.n_ctx, params.n_parallel, params.use_jinja = CONTEXT_TOKENS, 1, True
    params.cache_ram_mib = 512
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise ModelUnavailable(
            f"llama.cpp could not load {file}. Replace the file, or set MODEL to another .gguf file."
        ) from error


def _exit_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)  # there is nothing to save, and llama.cpp's threads are not to be waited for


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    order = json.loads(sys.stdin.readline())
    parent_watch = threading.Thread(target=_exit_with_parent)
    parent_watch.start()
    answers, silence = os.fdopen(os.dup(1), "w"), os.open(os.devnull, os.O_WRONLY)
    os.dup2(silence, 1)
    try:
        file = Path(order["file"] or default_model())
        os.dup2(silence, 2)  # llama.cpp's log, which may quote a prompt
        server = serve(file, order["key"])
        answer = {"address": server.listening_address}
    except ModelUnavailable as error:
        answer = {"error": str(error)}
    except Exception as error:
        answer = {"error": f"llama.cpp does not run here ({error}). Set MODEL to a hosted model."}
    print(json.dumps(answer), file=answers, flush=True)
    parent_watch.join()


if __name__ == "__main__":
    main()
