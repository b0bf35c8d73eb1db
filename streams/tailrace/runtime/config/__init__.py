"""Settings: the file, a pipeline's part of it, and their JSON Schemas."""
