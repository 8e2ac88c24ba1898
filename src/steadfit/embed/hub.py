"""Finding an encoder's files, in a folder or on the Hugging Face hub."""

import hashlib
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from steadfit.embed.cache import file_digest
from steadfit.errors import InputError

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
IMAGES = "facebook/dinov2-small"

_DESCRIPTIONS = "*.json", "*.txt", "*.model"
_WEIGHTS = "*.safetensors", "*pytorch_model*.bin"
_OTHER_RUNTIMES = ["onnx/*", "openvino/*"]


@dataclass(frozen=True)
class Checkpoint:
    """A model on the hub at a commit, or a folder whose `revision` is a hash of its files."""

    name: str
    revision: str

    @classmethod
    def named(cls, name: str) -> Self:
        """A copy on this machine will do, so the hub is asked only once."""
        if (folder := Path(name).expanduser()).is_dir():
            return cls(str(folder.resolve()), _digest(folder))
        return cls(name, _snapshot(name, None).name)

    @property
    def folder(self) -> Path:
        if not Path(self.name).is_absolute():
            return _snapshot(self.name, self.revision)
        if not Path(self.name).is_dir():
            raise InputError(f"The model was fitted with the encoder in {self.name}, which is not there.")
        if _digest(Path(self.name)) != self.revision:
            raise InputError(
                f"{self.name} holds another revision of the encoder than the model was fitted with. "
                "Restore it, or fit again."
            )
        return Path(self.name)

    def require(self) -> None:
        """That it is at hand, so that a model fails alike whether or not the cache has its rows."""
        require_extra()
        _ = self.folder

    @property
    def media(self) -> set[str]:
        """What it can encode."""
        signs = {"text": ("modules.json", "tokenizer*", "vocab*"), "image": ("preprocessor_config.json",)}
        folder = self.folder
        return {medium for medium, files in signs.items() if any(any(folder.glob(own)) for own in files)}


def require_extra() -> None:
    if not all(map(find_spec, ["sentence_transformers", "platformdirs"])):
        raise InputError(
            'Pretrained encoders need steadfit\'s embed extra. In its folder, run: pip install ".[embed]"'
        )


@cache
def _snapshot(name: str, revision: str | None) -> Path:
    """No file of code is ever fetched, and pickled weights only where there are no others."""
    require_extra()
    from huggingface_hub import snapshot_download

    for is_local in (True, False):
        for weights in _WEIGHTS:
            wanted = {"allow_patterns": [*_DESCRIPTIONS, weights], "ignore_patterns": _OTHER_RUNTIMES}
            try:
                folder = Path(snapshot_download(name, revision=revision, local_files_only=is_local, **wanted))
            except Exception:  # the hub's client raises its own errors, those of its transport, and OSError
                break
            if any(folder.rglob(weights)):
                return folder
    version = f" at revision {revision[:12]}" if revision else ""
    raise InputError(
        f"The encoder {name!r}{version} is not on this machine, and could not be downloaded from the Hugging "
        "Face hub. Check its name and the network."
    )


def _digest(folder: Path) -> str:
    files = sorted({file for pattern in (*_DESCRIPTIONS, *_WEIGHTS) for file in folder.rglob(pattern)})
    files = [file for file in files if not any(part[0] == "." for part in file.relative_to(folder).parts)]
    return hashlib.sha256(b"".join(map(file_digest, files))).hexdigest()[:40]
