"""One file per node. After `intake`, each takes the turn and the registry, and returns its changes to the state."""
