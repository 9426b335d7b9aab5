"""Token counts, under the names that providers and frameworks give them."""

from collections import Counter
from typing import Any

Tokens = Counter[str]
"""`input_tokens` and `output_tokens`, and the parts of them that are `cached_tokens` and `reasoning_tokens`."""

_NAMES = {
    "input_tokens": ("prompt_tokens", "input_tokens", "inputTokens", "promptTokenCount"),
    "output_tokens": ("completion_tokens", "output_tokens", "outputTokens", "candidatesTokenCount"),
    "cached_tokens": (
        "cached_tokens",
        "prompt_tokens_details.cached_tokens",
        "input_tokens_details.cached_tokens",
        "input_token_details.cache_read",
        "cache_read_input_tokens",
        "cache_read_tokens",
        "prompt_cache_hit_tokens",
        "cachedInputTokens",
        "cachedContentTokenCount",
    ),
    "reasoning_tokens": (
        "reasoning_tokens",
        "completion_tokens_details.reasoning_tokens",
        "output_tokens_details.reasoning_tokens",
        "output_tokens_details.thinking_tokens",
        "output_token_details.reasoning",
        "output_reasoning_tokens",
        "reasoningTokens",
        "thoughtsTokenCount",
    ),
}


def tokens_in(usage: Any) -> Tokens:
    """What one report of usage comes to. Whatever is not a count is taken for none."""
    if not isinstance(usage, dict):
        return Tokens()
    tokens = Tokens({field: _count(usage, *names) for field, names in _NAMES.items()})
    if "prompt_tokens" not in usage:  # Anthropic gives these beside the input
        tokens["input_tokens"] += _count(usage, "cache_read_input_tokens")
        tokens["input_tokens"] += _count(usage, "cache_creation_input_tokens")
    # xAI and Google leave reasoning out of the output, which only their total shows.
    rest = _count(usage, "total_tokens") - tokens["input_tokens"] - tokens["output_tokens"]
    if rest > 0 and (rest == tokens["reasoning_tokens"] or "completion_tokens" in usage):
        tokens["output_tokens"] += rest
    tokens["output_tokens"] += _count(usage, "thoughtsTokenCount")
    # Anthropic's own total leaves out its iterations for compaction and advice.
    iterations = usage.get("iterations")
    return tokens | sum(map(tokens_in, iterations if isinstance(iterations, list) else ()), Tokens())


def _count(usage: dict[str, Any], *names: str) -> int:
    for name in names:
        group, _, field = name.rpartition(".")
        within = usage.get(group) if group else usage
        if isinstance(within, dict) and type(count := within.get(field)) is int and 0 < count < 10**12:
            return count
    return 0
