from cli.terminal import evalspec  # noqa: F401
