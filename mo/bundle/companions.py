"""The configs and tokenizer files that go with a folder's models."""

from collections.abc import Iterable
from pathlib import Path

from ..errors import Error

# The names that transformers loads. A folder's other files may be private, so none of those is copied.
COMPANIONS = """config.json generation_config.json *processor_config.json chat_template.jinja chat_template.json
    tokenizer.json tokenizer_config.json special_tokens_map.json added_tokens.json normalizer.json
    vocab.json vocab.txt vocab-*.json *_vocab.json merges.txt dict.txt bpe.codes *.tiktoken *.tokenizer tekken.json
    tokenizer.model spiece.model sentencepiece*.model spm*.model *.spm
    byte_maps.json emoji.json word_shape.json word_pronunciation.json""".split()  # noqa: SIM905
TOKENIZER_IRS = "openvino_*tokenizer.*"


def files_named(folder: Path, patterns: Iterable[str]) -> list[Path]:
    return sorted({path for pattern in patterns for path in folder.glob(pattern) if path.is_file()})


def companions_of(folder: Path, models: Iterable[Path]) -> list[Path]:
    """Refuses a link that leads out of the folder, unless it leads to where the models are, as in the hub's cache."""
    places = {folder.resolve(), *(path.resolve().parent for path in models)}
    for path in (found := files_named(folder, COMPANIONS)):
        if not any(map(path.resolve().is_relative_to, places)):
            hint = "If it belongs to the model, put a copy of the file in its place."
            raise Error(f"{path} is a link to a file outside the model's folder", hint=hint)
    return found
