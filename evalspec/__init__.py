"""Compare statistical models, and say how sure the answer is."""

from typing import TYPE_CHECKING

from evalspec.api import run
from evalspec.errors import EvalspecError

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

__all__ = ["EvalspecError", "run"]
__version__ = "0.2.0"


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """Called by `%load_ext evalspec`."""
    from evalspec.embed.ipython import register

    register(shell)
