"""An installation that knows only where its servers and the stand-ins are."""

_QUICK_SET_UP = (
    *("TELEGRAM_BOT_TOKEN", "TELEGRAM_ALLOWED_USERS", "TELEGRAM_CHAT_ID"),
    *("OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL", "GITHUB_TOKEN", "GITHUB_REPOS"),
)


def empty(install):
    install.env |= dict.fromkeys(_QUICK_SET_UP)
