"""Quick stand-ins for a model: one with random weights, and one that follows a script."""

from types import SimpleNamespace

import torch
from transformers import GenerationConfig, LlamaConfig, LlamaForCausalLM

EOS = 2
# Wider than the tokenizer, and not a multiple of 32.
WIDTH = 49_152 + 41


def random_model(seed):
    torch.manual_seed(seed)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = LlamaConfig(
        vocab_size=WIDTH, num_hidden_layers=1, eos_token_id=EOS, initializer_range=0.5, **sizes
    )
    return LlamaForCausalLM(config).eval()


class ScriptedModel:
    """Each new sequence takes the next reply, round and round. Off its script, it wants to stop."""

    device = "cpu"

    def __init__(self, tokenizer, *replies):
        self.config = LlamaConfig(vocab_size=len(tokenizer))
        self.generation_config = GenerationConfig()
        self.tokenizer, self.replies = tokenizer, replies
        self.prompts, self.inputs = [], []

    def forward(self, input_ids, past_key_values, use_cache):
        self.inputs.append(self.tokenizer.decode(input_ids[0]))
        tokens = (past_key_values or []) + input_ids[0].tolist()
        prompt, _, written = self.tokenizer.decode(tokens).rpartition("<|im_start|>assistant\n")
        if past_key_values is None:
            self.prompts.append(prompt)
        reply = self.replies[(len(self.prompts) - 1) % len(self.replies)]
        rest = reply[len(written) :] if reply.startswith(written) else ""
        logits = torch.zeros(1, 1, len(self.tokenizer))
        logits[0, 0, self.tokenizer.eos_token_id] = 1
        for token in self.tokenizer.encode(rest, add_special_tokens=False)[:1]:
            logits[0, 0, token] = 2
        return SimpleNamespace(logits=logits, past_key_values=tokens)

    __call__ = forward
