"""The sentences, tables and charts in which a statement sets out its result, as plain data."""
