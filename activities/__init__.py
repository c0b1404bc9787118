"""The product's steps, a package for each feature."""
