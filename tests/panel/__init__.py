"""A package, so that the programs which its tests share end with its last test."""
