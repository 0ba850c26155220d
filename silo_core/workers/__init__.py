"""The host's side of the processes that run user code.

The host (a command, the workbench, a script) starts one fork server, which imports the slow libraries once and forks a
worker on demand. The host sends a worker jobs (`jobs.py`) over a socket, and has the fork server kill it when it is out
of date or stuck. The other side is `silo_core.in_worker`.
"""
