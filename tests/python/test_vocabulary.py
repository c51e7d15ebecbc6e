"""Each loader against the library that makes its tokenizers."""

import base64
import json
import pickle
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import pytest
import sentencepiece
import tiktoken
import tokenizers
from huggingface_hub import hf_hub_download
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer
from tokenizers import decoders, models, normalizers
from transformers import AutoTokenizer, MistralCommonBackend, SentencePieceBackend

import maskwright as mw
from support import SMOLLM2, allowed

MISTRAL = Path(str(files("mistral_common") / "data"))
TEKKEN = MISTRAL / "tekken_240911.json"
SENTENCEPIECE = MISTRAL / "mistral_instruct_tokenizer_240323.model.v3"
CL100K_PATTERN = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)

TEXTS = [
    '{"first_name": "Zoë", "scores": [12345, -0.5e3], "note": null}',
    "Tabs\tand\nnewlines,  two spaces, naïve 日本語 🦀 and it's done.",
    "</s> and <|im_end|> are plain text here",
]


class Loaded(NamedTuple):
    vocabulary: mw.Vocabulary
    encode: object
    """As at the start of a text, so with SentencePiece's leading space."""
    decode: object


def from_transformers(tokenizer, vocabulary=None):
    return Loaded(
        vocabulary or mw.Vocabulary.from_huggingface(tokenizer),
        lambda text: tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True),
        tokenizer.decode,
    )


def from_mistral(path):
    tokenizer = MistralTokenizer.from_file(path)
    inner = tokenizer.instruct_tokenizer.tokenizer
    vocabulary = mw.Vocabulary.from_mistral(tokenizer)
    assert (vocabulary.size, vocabulary.stop_tokens) == (inner.n_words, [inner.eos_id])
    for token in inner.special_ids:
        assert vocabulary.special_name(token) == inner.id_to_piece(token)
    return Loaded(vocabulary, lambda text: inner.encode(text, bos=False, eos=False), inner.decode)


def tiktoken_encoding():
    tekken = json.loads(TEKKEN.read_bytes())
    ranks = {base64.b64decode(t["token_bytes"]): t["rank"] for t in tekken["vocab"][:20_000]}
    pattern, specials = CL100K_PATTERN, {"<|endoftext|>": 20_005}
    return tiktoken.Encoding(
        "test", pat_str=pattern, mergeable_ranks=ranks, special_tokens=specials
    )


def from_tiktoken():
    encoding = tiktoken_encoding()
    vocabulary = mw.Vocabulary.from_tiktoken(encoding)
    assert (vocabulary.size, vocabulary.stop_tokens) == (20_006, [20_005])
    return Loaded(vocabulary, encoding.encode_ordinary, encoding.decode)


def llama_style(metaspace=False):
    """A tokenizer.json with byte fallback, laid out as Llama 2's is."""
    model = sentencepiece.SentencePieceProcessor(model_file=str(MISTRAL / "tokenizer.model.v1"))
    ids = {model.id_to_piece(token): token for token in range(model.get_piece_size())}
    ranked = sorted(ids, key=lambda piece: -model.get_score(ids[piece]))
    cuts = ((piece[:at], piece[at:]) for piece in ranked for at in range(1, len(piece)))
    merges = [cut for cut in cuts if cut[0] in ids and cut[1] in ids]
    built = tokenizers.Tokenizer(models.BPE(ids, merges, unk_token="<unk>", byte_fallback=True))
    built.add_special_tokens(["<unk>", "<s>", "</s>"])
    built.encode_special_tokens = True
    built.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    )
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    built.decoder = decoders.Sequence([*steps, decoders.Strip(" ", 1, 0)])
    if metaspace:
        built.decoder = decoders.Sequence([decoders.Metaspace(), decoders.ByteFallback()])
    return Loaded(
        mw.Vocabulary.from_huggingface(built), lambda t: built.encode(t).ids, built.decode
    )


LOADERS = {
    "smollm2": lambda: from_transformers(AutoTokenizer.from_pretrained(SMOLLM2)),
    "gpt2": lambda: from_transformers(AutoTokenizer.from_pretrained("openai-community/gpt2")),
    "llama-style": llama_style,
    "metaspace": lambda: llama_style(metaspace=True),
    "tekken": lambda: from_mistral(TEKKEN),
    "sentencepiece": lambda: from_mistral(SENTENCEPIECE),
    "tiktoken": from_tiktoken,
}


@pytest.fixture(scope="module", params=LOADERS)
def loaded(request):
    return LOADERS[request.param]()


def contents(vocabulary):
    texts = [vocabulary.token_bytes(token) for token in range(vocabulary.size)]
    return texts, vocabulary.special_tokens, vocabulary.stop_tokens, vocabulary.drops_leading_space


def only(vocabulary, text, **options):
    return mw.Compiler(vocabulary).compile(mw.Grammar.choice([text])).matcher(**options)


def test_every_token_decodes_as_its_library_does(loaded):
    vocabulary = loaded.vocabulary
    first = loaded.encode("a")
    for token in range(vocabulary.size):
        text = vocabulary.token_bytes(token).decode(errors="replace")
        if text and "\ufffd" not in text:
            assert loaded.decode([*first, token]) == "a" + text


@pytest.mark.parametrize("text", TEXTS)
def test_a_matcher_takes_the_librarys_tokens(loaded, text):
    matcher = only(loaded.vocabulary, text)
    assert all(map(matcher.accept, loaded.encode(text)))
    assert allowed(matcher) == loaded.vocabulary.stop_tokens


@pytest.mark.parametrize("text", TEXTS)
def test_forced_tokens_are_the_librarys(loaded, text):
    lead = " " if loaded.vocabulary.drops_leading_space else ""
    matcher = only(loaded.vocabulary, lead + text, keep_leading_space=True)
    assert matcher.forced_tokens() == loaded.encode(text)


def test_every_first_token_decodes_to_a_start_of_the_text(loaded):
    for text in ("the end", " the end", "   the end"):
        firsts = allowed(only(loaded.vocabulary, text))
        assert firsts
        for token in firsts:
            matcher = only(loaded.vocabulary, text)
            assert matcher.accept(token)
            assert loaded.decode([token, *matcher.forced_tokens()]) == text


def test_pickle(loaded):
    copy = pickle.loads(pickle.dumps(loaded.vocabulary))
    assert type(copy) is mw.Vocabulary
    assert contents(copy) == contents(loaded.vocabulary)
    assert only(copy, TEXTS[0]).forced_tokens() == only(loaded.vocabulary, TEXTS[0]).forced_tokens()


def test_object_name_folder_and_file_agree(tokenizer, tmp_path):
    tokenizer.save_pretrained(tmp_path)
    expected = contents(mw.Vocabulary.from_huggingface(tokenizer))
    assert expected[2] == [tokenizer.eos_token_id]
    assert contents(mw.Vocabulary.from_huggingface(SMOLLM2)) == expected
    assert contents(mw.Vocabulary.from_huggingface(tmp_path)) == expected
    assert contents(mw.Vocabulary.from_huggingface(tmp_path / "tokenizer.json")) == expected
    assert contents(mw.Vocabulary.from_file(tmp_path)) == expected
    assert contents(mw.Vocabulary.from_file(tmp_path / "tokenizer.json")) == expected


def test_a_folder_stops_where_its_generation_config_does(tokenizer, tmp_path):
    tokenizer.save_pretrained(tmp_path)
    (tmp_path / "generation_config.json").write_text('{"eos_token_id": [0, 2]}')
    assert mw.Vocabulary.from_huggingface(tmp_path).stop_tokens == [0, 2]
    assert mw.Vocabulary.from_file(tmp_path).stop_tokens == [0, 2]


def test_a_file_saved_on_windows(tokenizer, tmp_path):
    text = tokenizer.backend_tokenizer.to_str(pretty=True)
    (tmp_path / "tokenizer.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    vocabulary = mw.Vocabulary.from_file(tmp_path, stop_tokens=["<|im_end|>"])
    assert contents(vocabulary) == contents(mw.Vocabulary.from_huggingface(tokenizer))
    assert only(vocabulary, TEXTS[0]).forced_tokens() == tokenizer.encode(TEXTS[0])


def test_a_file_of_ranks(tmp_path):
    (tmp_path / "ranks").write_bytes(b"YQ== 0\r\nYg== 1\r\nYWI= 2\r\n\r\n")
    vocabulary = mw.Vocabulary.from_file(tmp_path / "ranks", size=4, stop_tokens=3)
    assert contents(vocabulary) == ([b"a", b"b", b"ab", b""], {}, [3], False)
    with pytest.raises(ValueError, match="give stop_tokens"):
        mw.Vocabulary.from_file(tmp_path / "ranks")


def test_unigram_from_either_file():
    model, file = (
        hf_hub_download("google-t5/t5-small", n) for n in ("spiece.model", "tokenizer.json")
    )
    from_model, from_json = mw.Vocabulary.from_file(model), mw.Vocabulary.from_file(file)
    assert contents(from_model)[0] == contents(from_json)[0][: from_model.size]
    text = "Unbelievably, the tokenizer works"
    expected = sentencepiece.SentencePieceProcessor(model_file=model).encode(text)
    for vocabulary in (from_model, from_json):
        assert (vocabulary.drops_leading_space, vocabulary.stop_tokens) == (True, [1])
        assert only(vocabulary, " " + text, keep_leading_space=True).forced_tokens() == expected


def test_transformers_other_backends():
    tekken = mw.Vocabulary.from_huggingface(MistralCommonBackend(TEKKEN))
    assert contents(tekken) == contents(mw.Vocabulary.from_mistral(TEKKEN))

    slow = SentencePieceBackend(vocab_file=str(SENTENCEPIECE), eos_token="</s>")
    slow.add_tokens(["<think>"])
    texts, *rest = contents(mw.Vocabulary.from_mistral(SENTENCEPIECE))
    assert contents(mw.Vocabulary.from_huggingface(slow)) == ([*texts, b"<think>"], *rest)


def test_added_tokens_are_text_unless_special():
    tokenizer = AutoTokenizer.from_pretrained(SMOLLM2)
    tokenizer.add_tokens(["<think>", "a café"])
    tokenizer.add_tokens(["<|tool|>"], special_tokens=True)
    think, cafe, tool = tokenizer.convert_tokens_to_ids(["<think>", "a café", "<|tool|>"])
    vocabulary = mw.Vocabulary.from_huggingface(tokenizer, size=len(tokenizer) + 40)
    assert vocabulary.token_bytes(cafe) == "a café".encode()
    assert vocabulary.special_tokens["<|tool|>"] == tool

    matcher = mw.Compiler(vocabulary).compile(mw.Grammar.json_schema({"type": "string"})).matcher()
    assert all(map(matcher.accept, tokenizer.encode('"')))
    assert [token for token in allowed(matcher) if token >= think] == [think, cafe]
    assert only(vocabulary, "<think>").forced_tokens() == [think]


@pytest.mark.parametrize(
    ("decoder", "reason"),
    [
        (decoders.WordPiece(), "WordPiece"),
        (decoders.BPEDecoder(), "joins words"),
        (decoders.Replace(tokenizers.Regex("a+"), "b"), "rewrites text"),
        (decoders.Sequence([decoders.ByteLevel(), decoders.Replace("_", " ")]), "rewrites text"),
        (decoders.Strip(" ", 1, 0), "strips text"),
        (None, "no decoder"),
    ],
)
def test_tokens_that_have_no_bytes_of_their_own(decoder, reason):
    built = tokenizers.Tokenizer(models.WordPiece({"[UNK]": 0, "a": 1, "##b": 2}))
    built.decoder = decoder
    with pytest.raises(ValueError, match=f"cannot be mapped to bytes: .*{reason}"):
        mw.Vocabulary.from_huggingface(built, stop_tokens=[0])


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"", "not a tokenizer.json"),
        (b"some notes\n", "not a tokenizer.json"),
        (b"\x89PNG\r\n\x1a\n", "not a tokenizer.json"),
        (b'{"vocab_size": 5}', "not a tokenizer.json"),
        (b'{"model": {"vocab": {', "malformed tokenizer"),
        (b"YQ== 0\nYg==\n", "line 2"),
        (b"YQ== 4000000000\n", "token id 4000000000"),
    ],
)
def test_bad_files(tmp_path, saved, message):
    (tmp_path / "file").write_bytes(saved)
    with pytest.raises(ValueError, match=message):
        mw.Vocabulary.from_file(tmp_path / "file")


@pytest.mark.parametrize("saved", ["", "[]", '{"eos_token_id": 0,}'])
def test_a_bad_config_is_named(tmp_path, saved):
    (tmp_path / "ranks").write_text("YQ== 0")
    (tmp_path / "generation_config.json").write_text(saved)
    with pytest.raises(ValueError, match=r"generation_config\.json is not a JSON object"):
        mw.Vocabulary.from_file(tmp_path / "ranks")


def test_bad_arguments(tmp_path):
    with pytest.raises(TypeError, match="token 1 is str"):
        mw.Vocabulary.from_bytes([b"a", "b"])
    with pytest.raises(ValueError, match="size is 1"):
        mw.Vocabulary.from_bytes([b"a", b"b"], size=1)
    with pytest.raises(ValueError, match="stop token 2"):
        mw.Vocabulary.from_bytes([b"a", b"b"], stop_tokens=[2])
    with pytest.raises(ValueError, match="no token is named '</s>'"):
        mw.Vocabulary.from_bytes([b"a", b"b"], stop_tokens="</s>")
    with pytest.raises(TypeError, match="an id or a name"):
        mw.Vocabulary.from_bytes([b"a"] * 256, stop_tokens=b"</s>")
    with pytest.raises(TypeError, match="cannot find the bytes"):
        mw.Vocabulary.from_huggingface(object())
    with pytest.raises(FileNotFoundError, match="holds none of"):
        mw.Vocabulary.from_file(tmp_path)


def test_special_tokens_past_the_logits_are_dropped():
    vocabulary = mw.Vocabulary.from_bytes([b"a", b"b"], special_tokens={"<image>": 3}, size=3)
    assert (vocabulary.size, vocabulary.special_tokens) == (3, {})


def test_making_tokens_special():
    vocabulary = mw.Vocabulary.from_bytes([b"a", b"<end>"]).with_special_tokens([1])
    assert (vocabulary.special_tokens, vocabulary.token_bytes(1)) == ({"<end>": 1}, b"")
