"""A request to the assistant, from the question to its answer or notice."""
