"""One module for each job in the registry. Each defines `JOB`."""
