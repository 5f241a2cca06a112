"""What outlives a process: checkpoints, the Store, sources and the two libraries."""
