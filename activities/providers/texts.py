"""What an operator is told about a provider."""

from models.providers.completions import ModelCause

COMFORTABLE_WINDOW = 32_000
LEAST_CODING_WINDOW = 16_000  # Codex's own instructions take 5,000
RAISE_WINDOW = (
    "To raise it, start Ollama with OLLAMA_CONTEXT_LENGTH=64000 or set the context length in its app; "
    "for llama.cpp, pass --ctx-size 64000."
)
_FAULTS: dict[str, str] = {
    ModelCause.BAD_KEY: "The provider rejected the API key.",
    ModelCause.UNKNOWN_MODEL: "The provider does not know that model.",
    ModelCause.QUOTA: "The provider's quota or credit is used up.",
    ModelCause.RATE_LIMIT: "The provider's rate limit was reached. Try again in a moment.",
    ModelCause.OVERLOADED: "The provider is overloaded. Try again in a moment.",
    ModelCause.SERVER_ERROR: "The provider failed with a server error.",
    ModelCause.BAD_REQUEST: "The provider refused the request.",
    ModelCause.UNREACHABLE: "Nothing answers at the provider's address.",
    ModelCause.TIMEOUT: "The provider did not answer in time.",
    ModelCause.NOT_AN_API: "No model API answers at that address, and redirects are not followed. "
    "Most base URLs end in /v1.",
}


def explain(cause: str) -> str:
    return _FAULTS.get(cause, "The provider did not answer as a model API does.")


def small_window(model: str, window: int | None) -> str | None:
    """What a small context window costs, if this is one."""
    if window is None or window >= COMFORTABLE_WINDOW:
        return None
    lost = "gets only the core tools and cannot code or review"
    cost = lost if window < LEAST_CODING_WINDOW else "can read little at a time"
    return f"{model} has a context window of only {window:,} tokens, so it {cost}."
