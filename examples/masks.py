"""A decoding loop with NumPy alone. Random logits stand in for a model."""

import numpy as np

import maskwright as mw

tokens = [bytes([byte]) for byte in range(256)] + [b'{"', b"ok", b'":', b"true", b"false"]
stop = len(tokens)
vocabulary = mw.Vocabulary.from_bytes(tokens, size=stop + 1, stop_tokens=[stop])

schema = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
grammar = mw.Grammar.json_schema(schema, whitespace="compact", extra_keys="forbid")
matcher = mw.Compiler(vocabulary).compile(grammar).matcher()

bitmask = mw.allocate_bitmask(1, vocabulary.size)
while not matcher.is_stopped:
    logits = np.random.default_rng().standard_normal(vocabulary.size)
    matcher.fill_bitmask(bitmask)
    mw.apply_bitmask(logits, bitmask)
    matcher.accept(logits.argmax())
print(matcher.output.decode())
