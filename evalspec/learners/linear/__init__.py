"""Linear and generalised linear models, with their searches and penalties."""
