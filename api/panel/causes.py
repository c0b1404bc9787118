"""The codes that say why something failed, as sentences."""

from activities.automations.texts import WHY as BLOCKS
from activities.repositories.errors import explain as explain_github

_CAUSES: dict[str, str] = {
    "access_group_unlinked": "its group is no longer linked",
    "access_not_a_member": "the person is no longer a member",
    "access_paused": "RepoDesk or the workspace was paused",
    "bot_no_token": "the bot has no token",
    "budget_busy": "other requests had reserved the rest of the budget",
    "budget_free_only": "the budget allows only free models",
    "budget_month": "the month's budget is used up",
    "budget_no_price": "there is a budget, and the model has no known price",
    "budget_run": "it would cost more than one request may",
    "budget_schedule": "the automation's budget is used up",
    "delivery_changed": "its chat or format changed while it was being sent",
    "delivery_paced": "it waited for Telegram's rate limit",
    "delivery_withdrawn": "it was withdrawn before it was sent",
    "effect_forgotten": "its result is no longer kept",
    "effect_interrupted": "RepoDesk stopped during the call",
    "effect_resolved": "an operator recorded what became of it",
    "effect_superseded": "a later attempt settled it",
    "effect_unexpected": "RepoDesk failed during the call",
    "model_bad_key": "the provider refused the key",
    "model_bad_request": "the provider refused the request",
    "model_cannot_see": "the model cannot read images",
    "model_context_too_long": "the conversation was too long for the model",
    "model_cut_short": "the model's answer was cut off",
    "model_not_an_api": "no model API answers at the provider's address",
    "model_quota": "the provider's credit is used up",
    "model_rate_limit": "the provider's rate limit was reached",
    "model_server_error": "the provider failed",
    "model_timeout": "the provider did not answer in time",
    "model_too_large": "the model's answer was too large",
    "model_unknown": "the provider does not know the model",
    "model_unreachable": "the provider could not be reached",
    "provider_endpoint_changed": "the provider's address was changed meanwhile",
    "provider_wrong_secret_key": "the provider's stored key cannot be decrypted",
    "run_empty_answer": "the model gave an empty answer",
    "run_internal": "RepoDesk failed; its log says where",
    "run_no_model": "no model is selected",
    "run_stopped": "it was stopped",
    "run_timeout": "it took too long",
    "telegram_bad_request": "Telegram refused the message",
    "telegram_bad_token": "Telegram refused the bot's token",
    "telegram_blocked": "the person has blocked or never started the bot, or it was removed from the group",
    "telegram_chat_gone": "Telegram does not know the chat; a person has to write to the bot first",
    "telegram_flood": "Telegram's rate limit was reached",
    "telegram_message_gone": "the message was deleted",
    "telegram_migrated": "the group has become a supergroup",
    "telegram_no_reply": "Telegram gave no clear answer",
    "telegram_no_rights": "the bot may not write in that chat",
    "telegram_other_poller": "another program is using the bot's token",
    "telegram_reply_gone": "the message that it replied to was deleted",
    "telegram_topic_gone": "the topic was closed or deleted",
    "telegram_unreachable": "Telegram could not be reached",
    **{str(block): why for block, why in BLOCKS.items()},
}


def explain(cause: str) -> str:
    """A cause in words, to end a sentence. An unlisted code is shown with spaces for underscores."""
    if cause.startswith("github_"):
        return explain_github(cause)
    return _CAUSES.get(cause) or cause.replace("_", " ").replace("opencode", "OpenCode")
