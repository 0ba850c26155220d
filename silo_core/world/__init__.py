"""Worlds: `Table`, their JSON form, finding what a call changed, rebuilding and comparing."""
