"""From a Telegram update to the feature that handles it."""
