"""Running an encoder. Everything stays in single precision, so a vector does not depend on its batch."""

import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
import transformers
from transformers.utils import logging

from steadfit.arrays import Array
from steadfit.embed.hub import Checkpoint
from steadfit.errors import InputError
from steadfit.threads import parallel_map, thread_count

_TOKENS = {"cpu": 1024}
_LOCAL = {"local_files_only": True, "trust_remote_code": False}


@lru_cache(4)
def network(checkpoint: Checkpoint, medium: str) -> Callable[[Sequence[Any]], Array]:
    """A function from texts, or from images, to their vectors."""
    folder = checkpoint.folder
    device = str(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    try:
        with _quietly():
            model, encode = (_for_texts if medium == "text" else _for_images)(str(folder), device)
    except (OSError, ValueError, ImportError, RuntimeError, KeyError) as error:
        needs_code = "remote_code" in str(error)
        reason = (
            "it needs its own code, which is never run"
            if needs_code
            else str(error).strip().partition("\n")[0]
        )
        raise InputError(f"The encoder {checkpoint.name} cannot be loaded: {reason.rstrip('.')}.") from None
    if device == "cpu" and torch.backends.mkldnn.is_available() and platform.machine() in ("x86_64", "AMD64"):
        for layer in model.modules():
            if type(layer) is torch.nn.Linear:
                layer.forward = partial(_linear, layer.weight.detach().to_mkldnn(), layer.bias)
    return partial(_run, encode)


def _run(encode: Callable[[Sequence[Any]], Array], values: Sequence[Any]) -> Array:
    before = torch.get_num_threads()
    torch.set_num_threads(thread_count())
    try:
        with torch.inference_mode():
            return encode(values)
    finally:
        torch.set_num_threads(before)


def _linear(weight: Any, bias: Any, inputs: Any) -> Any:
    """Through oneDNN, which uses the widest instructions of any make of processor. The default does not."""
    return torch.nn.functional.linear(inputs.contiguous().to_mkldnn(), weight, bias).to_dense()


def _for_texts(folder: str, device: str) -> tuple[Any, Callable[[Sequence[str]], Array]]:
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.util import batch_to_device

    model = SentenceTransformer(folder, device=device, **_LOCAL).float().eval()

    prompt = model.prompts.get(model.default_prompt_name)

    @torch.inference_mode()
    def forward(inputs: Any) -> Array:
        torch.set_num_threads(1)  # a batch for each thread keeps them busier than a share of each product
        return model(inputs)["sentence_embedding"].cpu().numpy()

    def encode(texts: Sequence[str]) -> Array:
        """In batches of like numbers of tokens, so that little is spent on padding."""
        mask = model.preprocess(list(texts)).get("attention_mask")
        lengths = np.ones(len(texts), int) if mask is None else mask.sum(axis=1).numpy()
        order = np.argsort(lengths)
        batches = lengths[order].cumsum() // _TOKENS.get(device, 2**14)
        parts = np.split(order, np.flatnonzero(np.diff(batches)) + 1)
        inputs = [
            batch_to_device(model.preprocess([texts[row] for row in own], prompt=prompt), device)
            for own in parts
        ]
        vectors = parallel_map(forward, inputs[::-1])[::-1] if device == "cpu" else [*map(forward, inputs)]
        return np.concatenate(vectors)[np.argsort(order)]

    return model, encode


def _for_images(folder: str, device: str) -> tuple[Any, Callable[[Sequence[Any]], Array]]:
    processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil", **_LOCAL)
    model = transformers.AutoModel.from_pretrained(folder, **_LOCAL).float().eval().to(device)
    model = getattr(model, "vision_model", model)
    # A classifier's checkpoint leaves the pooler of its transformer untrained.
    has_class_token = hasattr(getattr(model, "embeddings", None), "cls_token")

    def encode(images: Sequence[Any]) -> Array:
        inputs = processor(images=list(images), return_tensors="pt", input_data_format="channels_last")
        outputs = model(pixel_values=inputs["pixel_values"].to(device))
        return (
            (outputs.last_hidden_state[:, 0] if has_class_token else outputs.pooler_output.flatten(1))
            .cpu()
            .numpy()
        )

    return model, encode


@contextmanager
def _quietly() -> Iterator[None]:
    verbosity, shows_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if shows_bars:
            logging.enable_progress_bar()
