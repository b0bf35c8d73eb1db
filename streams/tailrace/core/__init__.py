"""Records, errors, limits and the other small things that every layer shares."""
