"""The three answers to another tool's name. Only `write` may promise the same analysis."""

from collections.abc import Mapping


def write(spelling: str, remark: str = "") -> str:
    return f"write `{spelling}`" + (f"; {remark}" if remark else "")


def nearest(spelling: str, difference: str) -> str:
    return f"not supported; the nearest is `{spelling}`, {difference}"


def needless(reason: str) -> str:
    return f"remove it: {reason}"


def by_name(groups: Mapping[str, str]) -> dict[str, str]:
    """Each key of `groups` lists the names that share its hint."""
    return {name: hint for names, hint in groups.items() for name in names.split()}
