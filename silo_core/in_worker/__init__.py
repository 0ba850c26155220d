"""Code that runs inside a worker or the fork server. The host never imports it."""
