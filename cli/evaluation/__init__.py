"""`repodesk eval`: compares models on cases from the history of the checkout in the current folder."""
