"""Models as agents, simulated users and judges, on the official SDKs."""
