"""`python -m tailrace_services` is the `tailrace` command."""

from tailrace_services.cli import main

if __name__ == "__main__":
    main()
