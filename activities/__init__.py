"""The product's steps, a package for each feature."""

from models import compat

compat.install()
