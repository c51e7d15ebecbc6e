import os

import pytest
import torch

import maskwright as mw
from support import SMOLLM2, byte_vocabulary

# Triton reads this when it is first imported.
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture(scope="session")
def tokenizer():
    """SmolLM2's: byte-level BPE, 49,152 tokens."""
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(SMOLLM2, padding_side="left")


@pytest.fixture(scope="session")
def compiler(tokenizer):
    """For SmolLM2's tokens."""
    return mw.Compiler(mw.Vocabulary.from_huggingface(tokenizer))


@pytest.fixture(scope="session")
def byte_compiler():
    """For `support.byte_vocabulary`."""
    return mw.Compiler(byte_vocabulary())


@pytest.fixture(scope="session")
def model():
    """SmolLM2-135M-Instruct."""
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(SMOLLM2, dtype=torch.float32)
