"""A small model fills in a JSON Schema through `generate` of transformers.

usage: python examples/logits_processor.py SCHEMA_FILE
"""

import sys
from pathlib import Path

from transformers import AutoModelForCausalLM, AutoTokenizer

import maskwright as mw
from maskwright.integrations.transformers import LogitsProcessor

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = (
    "Ada Lovelace, born on 1815-12-10, was a mathematician known for the first computer program. "
    "Describe her in JSON."
)

tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModelForCausalLM.from_pretrained(MODEL)

compiler = mw.Compiler(mw.Vocabulary.from_huggingface(tokenizer))
compiled = compiler.compile(mw.Grammar.json_schema(Path(sys.argv[1]).read_bytes()))

inputs = tokenizer.apply_chat_template(
    [{"role": "user", "content": PROMPT}], add_generation_prompt=True, return_tensors="pt"
)
output = model.generate(**inputs, logits_processor=[LogitsProcessor(compiled)], max_new_tokens=300)
print(tokenizer.decode(output[0, inputs.input_ids.shape[1] :], skip_special_tokens=True))
