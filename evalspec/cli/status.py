"""The exit statuses. Each has one meaning, so that a script can act on it."""

OK = 0
UNMET = 1  # An `expect` is false.
MISTAKE = 2  # In the spec, the data or the command line.
BUG = 3  # An exception that evalspec did not foresee.
STALE = 4  # `render --check` found a page that `--in-place` would change.
INTERRUPTED = 130  # What a shell reports after Ctrl-C.


def worst(*statuses: int) -> int:
    """A stale page counts least, since rendering it again mends it."""
    return max(statuses, key=(OK, STALE, UNMET, MISTAKE).index)
