"""A reasoning parser for a model that was not trained to reason: its first sentence counts."""

from vllm.reasoning import ReasoningParserManager
from vllm.reasoning.basic_parsers import BaseThinkingReasoningParser


@ReasoningParserManager.register_module("sentence")
class SentenceReasoner(BaseThinkingReasoningParser):
    start_token = "<|im_start|>"
    end_token = "."
