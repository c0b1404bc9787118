"""What a person is told when their request gets no answer: what happened, then what to do."""

from dataclasses import dataclass

from models.access import AccessCause
from models.chat.runs import RunCause
from models.effects import EffectCause
from models.providers.budgets import BudgetCause
from models.providers.completions import ModelCause
from models.providers.tables import ProviderCause


@dataclass(frozen=True)
class Notice:
    text: str
    retry: bool = True


_ASK_OPERATOR = "Ask whoever runs this bot to check"
_NOTICES: dict[str, Notice] = {
    ModelCause.BAD_KEY: Notice(f"The model provider rejected the API key. {_ASK_OPERATOR} it.", retry=False),
    ModelCause.UNKNOWN_MODEL: Notice(
        f"The provider does not know the selected model. {_ASK_OPERATOR} its name.", retry=False
    ),
    ModelCause.QUOTA: Notice(
        f"The model provider's quota or credit is used up. {_ASK_OPERATOR} the billing.", retry=False
    ),
    ModelCause.RATE_LIMIT: Notice("The model provider's rate limit was reached. Retry in a moment."),
    ModelCause.OVERLOADED: Notice("The model provider is overloaded. Retry in a few minutes."),
    ModelCause.MALFORMED_CALL: Notice("The model wrote a tool call that its provider refused as malformed."),
    ModelCause.OUTPUT_LIMIT: Notice(
        "The model reached its output limit before it had an answer. A narrower question may help."
    ),
    ModelCause.CONTEXT_TOO_LONG: Notice(
        "This request is too long for the model. Ask a narrower question, "
        "or have the model's context window raised.",
        retry=False,
    ),
    ModelCause.BAD_REQUEST: Notice(
        f"The model provider refused the request. {_ASK_OPERATOR} that the model supports tools "
        "and the selected thinking level.",
        retry=False,
    ),
    ModelCause.UNREACHABLE: Notice("The model provider is unreachable, so your question was not sent."),
    ModelCause.TIMEOUT: Notice("The model provider timed out before it finished an answer."),
    ModelCause.SERVER_ERROR: Notice("The model provider failed with a server error, so I have no answer."),
    ModelCause.CUT_SHORT: Notice("The model's answer was cut off before its end, so I did not send it."),
    ModelCause.TOO_LARGE: Notice(
        "I stopped the model, because its reply passed a limit: 2 MiB of text, 256 tool calls, "
        "or a stream of 64 MiB. A narrower question may help."
    ),
    EffectCause.INTERRUPTED: Notice(
        "I was interrupted while the model was answering, so the outcome is uncertain. "
        "I did not ask again, because that could be charged twice."
    ),
    RunCause.TIMEOUT: Notice("This request timed out before I had an answer. A narrower question may help."),
    RunCause.NO_MODEL: Notice(
        "No model is set up yet. Whoever runs this bot can choose one in the admin panel, "
        "or set `OPENAI_API_KEY` and `OPENAI_MODEL`.",
        retry=False,
    ),
    RunCause.CIRCLING: Notice("The model kept repeating the same calls, and gave no answer when asked to."),
    RunCause.EMPTY_ANSWER: Notice("The model returned an empty answer."),
    ModelCause.NOT_AN_API: Notice(
        f"No model API answers at the provider's address. {_ASK_OPERATOR} the base URL.", retry=False
    ),
    ModelCause.CANNOT_SEE: Notice(
        "This model cannot see images. Describe it in words, or paste the text.", retry=False
    ),
    ProviderCause.ENDPOINT_CHANGED: Notice(
        "The model provider was changed while I worked on this, so I stopped."
    ),
    ProviderCause.WRONG_SECRET_KEY: Notice(
        f"I cannot decrypt the model provider's key. {_ASK_OPERATOR} `REPODESK_SECRET_KEY`.", retry=False
    ),
    BudgetCause.RUN: Notice(
        "This request reached the budget for one request. Ask a narrower question, or have it raised.",
        retry=False,
    ),
    BudgetCause.SCHEDULE: Notice("This schedule's budget for the month is used up.", retry=False),
    BudgetCause.MONTH: Notice(
        "Too little is left of this month's budget for this request. /usage shows where it stands.",
        retry=False,
    ),
    BudgetCause.FREE_ONLY: Notice(
        f"The budget is zero, which allows only free models. {_ASK_OPERATOR} the budget or the model.",
        retry=False,
    ),
    BudgetCause.NO_PRICE: Notice(
        "A budget is set, but this model's price is unknown. Ask whoever runs this bot to enter it.",
        retry=False,
    ),
    BudgetCause.BUSY: Notice(
        "Other requests are holding the rest of the budget. Retry when they have finished."
    ),
    AccessCause.PAUSED: Notice("This workspace is paused, so I did not answer. Retry once it is resumed."),
}
_OUR_FAULT = Notice("I could not finish this request because of a fault on my side.")


def notice_for(cause: str) -> Notice:
    return _NOTICES.get(cause, _OUR_FAULT)
