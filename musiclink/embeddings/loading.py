"""Finds a model's files, on disk or on the Hugging Face hub, and opens them. No pickle is ever read."""

import zlib
from pathlib import Path

from musiclink.core.digests import digest_of
from musiclink.core.extras import needing
from musiclink.core.folders import checksum
from musiclink.embeddings.models import (
    AS_ONE_WORD,
    AS_SAVED,
    MEAN_OF_WORDS,
    MODELS,
    Embedder,
    ModelSpec,
    ModelUnavailable,
    model_named,
)

HUB_FILES = ["*.json", "*.txt", "*.model", "*model.safetensors", "model-*.safetensors"]
FASTTEXT_PAGE = "https://fasttext.cc/docs/en/pretrained-vectors.html"


def load_embedder(model: str | Path | ModelSpec, fast: bool = False, steady: bool = False) -> Embedder:
    """`model` is read by `model_named`.

    `fast` computes with fewer bits, which moves the vectors a little. `steady` gives a text the same vector, to the
    last bit, whatever is encoded with it.
    """
    spec = model if isinstance(model, ModelSpec) else model_named(str(model))
    with needing("study"):
        import transformers
        from safetensors import SafetensorError

        # Its progress bars, and its list of the pre-training heads that go unused, would garble the caller's display.
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            return _open(spec, files_of(spec), fast, steady)
        except (OSError, ValueError, EOFError, zlib.error, SafetensorError) as error:
            raise ModelUnavailable(f"{spec.name}: {spec.checkpoint} cannot be read: {_in_short(error)}") from error


def fingerprint(model: str) -> str:
    """Differs whenever the model's weights or settings do, wherever they are kept."""
    spec = model_named(model)
    files = files_of(spec)
    found = (
        [files] if files.is_file() else {file for kind in [*HUB_FILES, "*.bin", "*.gz"] for file in files.rglob(kind)}
    )
    return digest_of(" ".join(sorted(map(checksum, found))))


def files_of(spec: ModelSpec) -> Path:
    """The model's folder, or its one file, downloaded if need be."""
    local = Path(spec.checkpoint).expanduser()
    if local.exists():
        return local
    if spec == MODELS["FastText"]:
        raise ModelUnavailable(
            f"FastText: wiki.en.bin is not on the Hugging Face hub. Fetch it from {FASTTEXT_PAGE} and name it as "
            "FastText=PATH."
        )
    if local.is_absolute() or spec.checkpoint.startswith((".", "~")):
        raise ModelUnavailable(f"{spec.checkpoint}: no such file or folder.")
    with needing("study"):
        from huggingface_hub import hf_hub_download, snapshot_download
        from huggingface_hub.utils import disable_progress_bars

    disable_progress_bars()
    try:
        if spec.pooling in (MEAN_OF_WORDS, AS_ONE_WORD):
            repository, _, file = spec.checkpoint.rpartition("/")
            return Path(hf_hub_download(repository, file))
        return Path(snapshot_download(spec.checkpoint, allow_patterns=HUB_FILES))
    except (OSError, ValueError) as error:
        reason = _in_short(error.__cause__ or error)
        advice = f"{spec.name}=PATH names a copy on disk" if spec.family else "Nor is it a folder or one of the twelve"
        raise ModelUnavailable(f"{spec.checkpoint} could not be downloaded ({reason}). {advice}.") from error


def _open(spec: ModelSpec, files: Path, fast: bool, steady: bool) -> Embedder:
    if spec.pooling in (MEAN_OF_WORDS, AS_ONE_WORD):
        from musiclink.embeddings.static import FastText, Word2Vec

        return (Word2Vec if spec.pooling == MEAN_OF_WORDS else FastText)(_vector_file(files))

    from musiclink.embeddings.contextual import first_token_model, sentence_model

    if spec.pooling == AS_SAVED or (spec.pooling is None and (files / "modules.json").exists()):
        return sentence_model(files, fast, steady)
    # XLNet's safetensors are on a side branch of its repository, which transformers finds by the name.
    is_whole = any(files.glob("*.safetensors")) or Path(spec.checkpoint).expanduser().exists()
    return first_token_model(str(files) if is_whole else spec.checkpoint, fast, steady)


def _vector_file(files: Path) -> Path:
    found = [files] if files.is_file() else sorted([*files.glob("*.bin"), *files.glob("*.bin.gz")])
    if len(found) != 1:
        raise ValueError(f"the folder should hold one .bin file, and holds {len(found)}")
    return found[0]


def _in_short(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].removesuffix(".").removesuffix(": None")
