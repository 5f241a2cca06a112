"""What nodes and agents work with: the engine's services, and the run in hand."""
