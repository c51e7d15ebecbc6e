"""`Vocabulary`: finds the tokens in the objects and folders of each tokenizer library."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from maskwright import _native

StopTokens = Iterable[int | str] | int | str | None

_FILE_NAMES = ("tokenizer.json", "tekken.json", "tokenizer.model", "spiece.model")


class Vocabulary(_native.Vocabulary):
    """The tokens of one model. It can be pickled.

    Every constructor takes `size`, the width of the logits where that is more than the number of
    tokens, and `stop_tokens`, the ids or names of the tokens that end an output.
    """

    _arguments: dict[str, Any]

    def __new__(cls, *, stop_tokens: StopTokens = None, **arguments: Any) -> Self:
        if stop_tokens is not None:
            arguments["stop_tokens"] = _as_list(stop_tokens)
        vocabulary = super().__new__(cls, **arguments)
        vocabulary._arguments = arguments
        return vocabulary

    def __getnewargs_ex__(self) -> tuple[tuple[()], dict[str, Any]]:
        return (), self._arguments

    def with_special_tokens(self, tokens: Iterable[int]) -> Self:
        """This vocabulary with `tokens` special too, each named by its text."""
        texts = {token: text for token in tokens if (text := self.token_bytes(token))}
        if not texts:
            return self
        names = {token: text.decode(errors="replace") for token, text in texts.items()}
        return type(self)(**self._arguments | {"tokens": self._arguments.get("tokens", {}) | names})

    @classmethod
    def from_huggingface(
        cls, tokenizer: Any, *, size: int | None = None, stop_tokens: StopTokens = None
    ) -> Self:
        """From a `transformers` or `tokenizers` object, a name on the Hub, or a folder.

        An object stops at its EOS token. A name or a folder also stops at the tokens in its
        `generation_config.json`.
        """
        model_stops: list[int | str] = []
        if isinstance(tokenizer, (str, os.PathLike)):
            if Path(tokenizer).is_file():
                return cls.from_file(tokenizer, size=size, stop_tokens=stop_tokens)

            from transformers import AutoTokenizer, GenerationConfig

            name = os.fspath(tokenizer)
            tokenizer = AutoTokenizer.from_pretrained(name)
            with suppress(OSError):  # Many models have no such file.
                model_stops = _as_list(GenerationConfig.from_pretrained(name).eos_token_id)
        if stop_tokens is None:
            stop_tokens = _as_list(getattr(tokenizer, "eos_token_id", None)) + model_stops or None
        return cls(**_read_huggingface(tokenizer), size=size, stop_tokens=stop_tokens)

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        *,
        size: int | None = None,
        stop_tokens: StopTokens = None,
    ) -> Self:
        """From a `tokenizer.json`, a `tekken.json`, a SentencePiece model, a tiktoken file of
        ranks, or a folder that holds one. This needs no other package.

        The stop tokens are those in `tokenizer_config.json` and `generation_config.json` beside
        the file. Without those, they are the special tokens with the usual names, such as `</s>`.
        """
        file = _tokenizer_file(Path(path))
        contents = file.read_bytes()
        if stop_tokens is None:
            stop_tokens = _configured_stop_tokens(file.parent) or None
        return cls(contents=contents, size=size, stop_tokens=stop_tokens)

    @classmethod
    def from_tiktoken(
        cls, encoding: Any, *, size: int | None = None, stop_tokens: StopTokens = None
    ) -> Self:
        """From a `tiktoken.Encoding`, or the name of one."""
        if isinstance(encoding, str):
            import tiktoken

            encoding = tiktoken.get_encoding(encoding)
        return cls(**_read_tiktoken(encoding), size=size, stop_tokens=stop_tokens)

    @classmethod
    def from_mistral(
        cls, tokenizer: Any, *, size: int | None = None, stop_tokens: StopTokens = None
    ) -> Self:
        """From a tokenizer of `mistral_common`, tekken or SentencePiece, or from its file."""
        if isinstance(tokenizer, (str, os.PathLike)):
            return cls.from_file(tokenizer, size=size, stop_tokens=stop_tokens)
        return cls(**_read_mistral(tokenizer), size=size, stop_tokens=stop_tokens)

    @classmethod
    def from_bytes(
        cls,
        tokens: Iterable[bytes],
        *,
        size: int | None = None,
        stop_tokens: StopTokens = None,
        special_tokens: Mapping[str, int] | None = None,
        drops_leading_space: bool = False,
    ) -> Self:
        """From each token's bytes, in order of id. A token with no bytes is never allowed.

        special_tokens: the ids of control tokens, by name. Grammars can name these, but no text
            matches them.
        drops_leading_space: whether decoding drops a space that starts the first token.
        """
        texts = []
        for token, text in enumerate(tokens):
            if not isinstance(text, (bytes, bytearray)):
                raise TypeError(f"token {token} is {type(text).__name__}, not bytes")
            texts.append(bytes(text))
        return cls(
            texts=texts,
            tokens={token: name for name, token in (special_tokens or {}).items()},
            size=size,
            stop_tokens=() if stop_tokens is None else stop_tokens,
            drops_leading_space=drops_leading_space,
        )


def spell(vocabulary: Vocabulary, token: int, *, is_first: bool) -> bytes:
    """A token as a decoder writes it. A special token is written as its name."""
    text = vocabulary.token_bytes(token) or (vocabulary.special_name(token) or "").encode()
    return text.removeprefix(b" ") if is_first and vocabulary.drops_leading_space else text


def _as_list(tokens: StopTokens) -> list[int | str]:
    if tokens is None:
        return []
    if isinstance(tokens, bytes):  # Each byte would be taken for an id.
        raise TypeError(f"a stop token is an id or a name, not the bytes {tokens!r}")
    if isinstance(tokens, str) or not isinstance(tokens, Iterable):
        return [tokens]
    return list(tokens)


def _tokenizer_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    for name in _FILE_NAMES:
        if (path / name).exists():
            return path / name
    raise FileNotFoundError(f"{path} holds none of {', '.join(_FILE_NAMES)}")


def _configured_stop_tokens(folder: Path) -> list[int | str]:
    def setting(file_name: str, key: str) -> Any:
        file = folder / file_name
        try:
            return json.loads(file.read_bytes()).get(key) if file.exists() else None
        except (ValueError, AttributeError) as error:
            raise ValueError(f"{file} is not a JSON object: {error}") from None

    eos = setting("tokenizer_config.json", "eos_token")
    name = eos["content"] if isinstance(eos, dict) else eos
    return _as_list(name) + _as_list(setting("generation_config.json", "eos_token_id"))


def _read_huggingface(tokenizer: Any) -> dict[str, Any]:
    # The object and not its file, since `transformers` amends some tokenizers as it loads them.
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if hasattr(backend, "to_str"):
        return {"contents": backend.to_str().encode()}
    if hasattr(tokenizer, "sp_model"):
        _check_ids_are_sentencepieces(tokenizer)
        contents = tokenizer.sp_model.serialized_model_proto()
        return {"contents": contents, "tokens": _added_tokens(tokenizer, "▁")}
    for inner in getattr(tokenizer, "__dict__", {}).values():
        if hasattr(inner, "instruct_tokenizer"):
            return _read_mistral(inner)
        if hasattr(inner, "serialized_model_proto"):
            return {"contents": inner.serialized_model_proto()}
        if hasattr(inner, "_mergeable_ranks"):
            arguments = _read_tiktoken(inner)
            arguments["tokens"] |= _added_tokens(tokenizer, " ")
            return arguments
    raise TypeError(
        f"cannot find the bytes of the tokens of a {type(tokenizer).__name__}; "
        "list them for Vocabulary.from_bytes"
    )


def _check_ids_are_sentencepieces(tokenizer: Any) -> None:
    """Some classes shift the ids of the model that they wrap."""
    added = _added_tokens(tokenizer, "▁")
    ids = [token for token in range(tokenizer.sp_model.get_piece_size()) if token not in added]
    if tokenizer.convert_ids_to_tokens(ids) != tokenizer.sp_model.id_to_piece(ids):
        name = type(tokenizer).__name__
        raise ValueError(f"{name} renumbers its SentencePiece model; load its fast version")


def _added_tokens(tokenizer: Any, space_marker: str) -> dict[int, bytes | str]:
    # The servers' own tokenizer classes may list none, or list the names of special tokens.
    return {
        token: str(added)
        if getattr(added, "special", True)
        else str(added).replace(space_marker, " ").encode()
        for token, added in getattr(tokenizer, "added_tokens_decoder", {}).items()
    }


def _read_tiktoken(encoding: Any) -> dict[str, Any]:
    # tiktoken's README uses these private names to extend an encoding.
    tokens = {token: text for text, token in encoding._mergeable_ranks.items()}
    tokens |= {token: name for name, token in encoding._special_tokens.items()}
    return {"tokens": tokens, "pattern": encoding._pat_str}


def _read_mistral(tokenizer: Any) -> dict[str, Any]:
    tokenizer = getattr(tokenizer, "instruct_tokenizer", tokenizer)
    tokenizer = getattr(tokenizer, "tokenizer", tokenizer)
    return {"contents": Path(tokenizer.file_path).read_bytes()}
