"""The providers that a deployment knows, their models, and which of them each workspace uses for what."""

from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import Index, UniqueConstraint, false, text
from sqlmodel import Field

from models.frozen import Frozen
from models.providers.completions import ModelApi
from models.providers.prices import Facts
from models.resources import Versioned
from models.rows import Row, TenantRow, choice, document, parent, prose


class Purpose(StrEnum):
    CHAT = "chat"
    CODEX = "codex"
    REVIEW = "review"
    TRANSCRIPTION = "transcription"
    UPKEEP = "upkeep"  # summaries, memory and sorting messages, which a cheap model can do
    # Each purpose's second model, for when its first is busy, out of credit or down.
    CHAT_FALLBACK = "chat_fallback"
    CODEX_FALLBACK = "codex_fallback"
    REVIEW_FALLBACK = "review_fallback"
    TRANSCRIPTION_FALLBACK = "transcription_fallback"
    UPKEEP_FALLBACK = "upkeep_fallback"

    @property
    def primary(self) -> "Purpose":
        return Purpose(self.removesuffix("_fallback"))

    @property
    def fallback(self) -> "Purpose":
        return Purpose(f"{self.primary}_fallback")

    @property
    def is_fallback(self) -> bool:
        return self is not self.primary

    @property
    def stand_ins(self) -> tuple["Purpose", ...]:
        """The purposes whose selection serves this one, best first."""
        if self is Purpose.TRANSCRIPTION_FALLBACK:  # a chat model cannot transcribe
            return (self,)
        if self.is_fallback:
            return tuple(each.fallback for each in self.primary.stand_ins)
        between = (Purpose.CODEX,) if self is Purpose.REVIEW else ()
        return tuple(dict.fromkeys((self, *between, Purpose.CHAT)))


class Thinking(StrEnum):
    NONE = "none"
    MINIMAL = "minimal"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    XHIGH = "xhigh"
    MAX = "max"


class ProviderCause(StrEnum):
    ENDPOINT_CHANGED = "provider_endpoint_changed"
    WRONG_SECRET_KEY = "provider_wrong_secret_key"


class Provider(Row, Versioned, table=True):
    __tablename__ = "providers"
    __table_args__ = (
        Index(
            "uq_providers_from_settings",
            "from_settings",
            "for_fallback",
            unique=True,
            postgresql_where=text("from_settings"),
        ),
    )

    owner_id: UUID | None = Field(  # None: whoever manages the deployment
        default=None, foreign_key="operators.id", ondelete="SET NULL", index=True
    )
    name: str = prose()
    base_url: str
    api: ModelApi = choice(ModelApi)
    api_is_chosen: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    sealed_key: bytes | None = None
    billing_group: str | None = prose(default=None)  # New API's
    off_peak: bool = False
    from_settings: bool = False
    for_fallback: bool = Field(default=False, sa_column_kwargs={"server_default": false()})  # FALLBACK_*
    fault: str | None = None  # a refused key or spent credit, until a call succeeds or the key is replaced
    fault_at: datetime | None = None
    discovered_at: datetime | None = None
    discover_at: datetime | None = Field(default=None, index=True)  # None until someone first asks

    @property
    def has_key(self) -> bool:
        return self.sealed_key is not None

    @property
    def key_place(self) -> str:
        """What the API key's encryption is bound to. It has the URL, so the key works for no other server."""
        return f"provider:{self.id}:api_key:{self.base_url}"


class ProviderGrant(Row, table=True):
    """Lets another operator see a provider and select its models, but not change it."""

    __tablename__ = "provider_grants"
    __table_args__ = (UniqueConstraint("provider_id", "operator_id"),)

    provider_id: UUID = parent("providers", index=False)
    operator_id: UUID = parent("operators")


class ProviderModel(Row, Versioned, table=True):
    __tablename__ = "provider_models"
    __table_args__ = (UniqueConstraint("provider_id", "model"),)

    provider_id: UUID = parent("providers", index=False)
    model: str
    stated: Facts | None = document(Facts, default=None)  # None: the provider does not list it
    override: Facts | None = document(Facts, default=None)
    version: int = 0  # of the override


class Selection(TenantRow, Versioned, table=True):
    __tablename__ = "selections"
    __table_args__ = (UniqueConstraint("workspace_id", "purpose"),)

    purpose: Purpose = choice(Purpose)
    provider_id: UUID = Field(foreign_key="providers.id", ondelete="RESTRICT", index=True)
    model: str
    thinking: Thinking | None = choice(Thinking, default=None)  # None leaves it to the provider
    from_settings: bool = False
    limits: Facts | None = document(Facts, default=None)  # those of the settings, which outrank all others


class PinnedModel(Frozen):
    """What a run pins at its first call. The prices hold their currency and exchange rate."""

    provider_id: UUID
    base_url: str
    api: ModelApi
    model: str
    thinking: Thinking | None
    facts: Facts
