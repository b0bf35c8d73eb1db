"""The `tailrace` command, which is also `python -m tailrace_services`."""

import sys


def main() -> None:
    try:
        from tailrace_services import cli
    except KeyboardInterrupt:  # From here on, Typer sees to it.
        sys.exit(130)
    cli.main()


if __name__ == "__main__":
    main()
