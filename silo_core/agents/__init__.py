"""Models as agents, on the official SDKs. These run in a worker."""
