"""What a run found, as plain values. The engine writes them and the report words them."""
