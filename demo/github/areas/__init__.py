"""GitHub's routes, one file an area. The stand-in serves the `routes` of every file in this folder."""
