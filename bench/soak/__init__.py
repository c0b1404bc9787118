"""A long run of mixed requests through faults of every kind, judged by what the outside saw."""
