"""What outlasts a process: the journal, snapshots and generations."""
