"""Gets the text out of a file that someone sent, within a fixed time and size."""

from infra.documents.read import Document, read_document

__all__ = ["Document", "read_document"]
