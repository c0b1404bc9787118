"""Where and how soon alerts are sent."""

from pydantic import Field, HttpUrl

from infra.environment import FromEnvironment


class AlertSettings(FromEnvironment):
    alert_webhook_url: HttpUrl | None = Field(
        None, repr=False, description="an address that gets a POST when a condition begins or ends"
    )
    alert_after_seconds: int = Field(
        10, ge=0, le=86_400, description="the seconds that a condition lasts before it is announced"
    )
