"""What the stand-in's web pages are made of. Their routes are in `areas/pages.py`."""
