"""The demo's sample project. `project/` is its default branch, and `story.py` is the work around it."""
