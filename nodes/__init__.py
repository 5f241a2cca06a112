"""One file per node. After `intake`, each takes the run and the registry, and returns its changes to the state."""
