"""`python -m evalspec`."""

from evalspec.cli import main

main()
