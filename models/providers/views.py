"""Providers, models, budgets and usage as operators send and see them. No view has a place for a key."""

import re
from datetime import date, datetime
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, Field, HttpUrl, SecretStr

from models.frozen import Frozen
from models.providers.completions import ModelApi
from models.providers.presets import Preset, with_api_path
from models.providers.prices import Dollars, Facts, Figures, Prices, TokenCount, Total
from models.providers.spending import ChargeState, Totals
from models.providers.tables import PinnedModel, Purpose, Thinking
from models.resources import Change, Input, Label, Version, View


def _base_url(typed: str) -> str:
    try:
        url = HttpUrl(typed)
    except ValueError:
        raise ValueError("it should be an http(s) address, like https://api.openai.com/v1") from None
    if url.username or url.password or url.fragment is not None:
        raise ValueError("it should hold no name, password or #fragment; the key has its own field")
    root, mark, query = str(url).partition("?")
    return (
        re.sub(r"/(chat/completions|responses|messages|models)$", "", with_api_path(root).rstrip("/"))
        + mark
        + query
    )


def _key(typed: SecretStr) -> SecretStr:
    key = typed.get_secret_value().strip().strip("\"'").removeprefix("Bearer ")
    if not re.fullmatch(r"[!-~]{1,4096}", key):
        raise ValueError("it should be the key alone: up to 4,096 ASCII characters, without spaces")
    return SecretStr(key)


BaseUrl = Annotated[str, Field(max_length=500), AfterValidator(_base_url)]
ApiKey = Annotated[SecretStr, AfterValidator(_key)]
MODEL_ID = r"^[^\x00-\x1f\x7f]{1,200}$"
ModelId = Annotated[str, Field(pattern=MODEL_ID, description="Any id that the provider takes.")]
Verify = Annotated[bool, Field(description="List its models first, and save nothing if that is refused.")]


class NewProvider(Input):
    preset: Preset | None = Field(None, description="Fills in the name and the address.")
    name: Label | None = None
    base_url: BaseUrl | None = Field(None, description="Needed with no preset, with azure and with other.")
    api_key: ApiKey | None = None
    api: ModelApi | None = Field(
        None, description="By default responses at OpenAI, messages at Anthropic, and chat elsewhere."
    )
    billing_group: Label | None = Field(None, description="The key's group at a New API gateway.")
    off_peak: bool = Field(False, description="Count at the day's lowest rates instead of its highest.")
    verify: Verify = False


class ProviderChange(Change):
    name: Label | None = None
    base_url: BaseUrl | None = Field(None, description="A new address needs api_key with it.")
    api_key: ApiKey | None = Field(None, description="Null removes the key.")
    api: ModelApi | None = None
    billing_group: Label | None = None
    off_peak: bool | None = None
    verify: Verify = False


class ProviderView(View):
    id: UUID
    version: int
    name: str
    base_url: str
    api: ModelApi
    has_key: bool
    billing_group: str | None
    off_peak: bool
    from_settings: bool
    discovered_at: datetime | None
    fault: str | None = Field(None, description="A refused key or spent credit, until a call succeeds.")
    fault_at: datetime | None = None
    in_use: bool = Field(False, description="It is selected, or a call to it is running.")
    suggested_model: str | None = None
    owned: bool = Field(False, description="Whether you may change it.")


class CredentialView(View):
    """The key of the provider with this id."""

    id: UUID
    version: int
    name: str
    has_key: bool
    from_settings: bool


class CredentialChange(Input):
    version: Version
    api_key: ApiKey
    verify: Verify = False


class Discovered(Frozen):
    models: int
    priced_by_provider: int


class Trial(Input):
    model: ModelId


class TrialResult(Frozen):
    ok: bool
    cause: str | None = None
    detail: str


class NewProviderGrant(Input):
    operator: Label = Field(description="The operator's name.")


class ProviderGrantView(View):
    id: UUID
    operator_id: UUID
    operator: str


class Override(Input):
    """Replaces the whole override. What it leaves out comes from the provider or from genai-prices."""

    version: Version
    prices: Prices | None = None
    context_window: TokenCount | None = None
    max_output_tokens: TokenCount | None = None


class ModelView(Frozen):
    model: str
    version: int
    listed: bool
    figures: Figures
    override: Facts | None


class SelectionChange(Input):
    version: Annotated[Version, Field(description="0 for a purpose that has no selection yet.")]
    provider_id: UUID
    model: ModelId
    thinking: Thinking | None = None


class SelectionView(View):
    purpose: Purpose
    version: int
    provider_id: UUID
    provider: str
    model: str
    thinking: Thinking | None
    from_settings: bool
    figures: Figures


class BudgetChange(Change):
    """In US dollars. Null is unlimited, zero allows only free models, and what is left out stays."""

    per_run: Dollars | None = None
    per_month: Dollars | None = None


class BudgetView(View):
    version: int
    per_run: Total | None
    per_month: Total | None


class UsageView(Frozen):
    month: date
    total: Totals
    by_model: dict[str, Totals]
    by_purpose: dict[str, Totals]
    by_day: dict[str, Totals]


class ChargeView(View):
    id: UUID
    version: int
    created_at: datetime
    effect_id: UUID
    subject_id: UUID
    schedule_id: UUID | None
    member_id: UUID | None
    purpose: Purpose
    terms: PinnedModel
    state: ChargeState
    reserved: Total | None
    amount: Total | None = Field(description="In US dollars. Null if the price is unknown.")
    input_tokens: int
    cached_tokens: int
    output_tokens: int


class Verification(Input):
    version: Version
    amount: Dollars = Field(description="What the provider's own records show, in US dollars.")
