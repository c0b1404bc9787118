"""Which repositories a person may use, and with which token."""
