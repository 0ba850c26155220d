"""The processes that user code runs in.

The host (a command, the workbench, a script) starts one fork server, which imports the slow libraries once and forks a
worker on demand. The host sends a worker jobs over a socket, and has the fork server kill it when it is stale or stuck.
"""
