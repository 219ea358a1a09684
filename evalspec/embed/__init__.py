"""Specs inside documents: `page` runs one, and the adapters put the results where they belong."""
