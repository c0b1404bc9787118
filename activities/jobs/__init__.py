"""Jobs as an operator meets them in Temporal: their outcome, cancelling one, and parking a failing one."""
