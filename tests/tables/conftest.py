import pytest

from evalspec.tables import read_options, read_table


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Save text or bytes as a file, and read it with options as a spec would give them."""
    folder = tmp_path_factory.mktemp("tables")

    def read(content, name="t.csv", mentioned=(), **options):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, read_options(options), frozenset(mentioned))

    return read


@pytest.fixture(scope="session")
def contents():
    """A table's columns as plain lists, without its row labels. None stands for missing."""

    def values(column):
        spell = float if column.kind == "number" else column.spell
        return [None if value != value else spell(value) for value in column.values]

    def contents(table):
        names = [name for name in table.names if name not in table.row_labels]
        return {name: values(table.column(name)) for name in names}

    return contents
