"""Which repositories a person may reach, and with which token."""
