"""Terms to matrices."""
