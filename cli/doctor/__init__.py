"""`repodesk doctor`. It only reads: it sends no message, spends nothing and migrates nothing."""
