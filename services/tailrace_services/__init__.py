"""The programs: command line, HTTP API, node and demo. Nothing here is public Python."""
