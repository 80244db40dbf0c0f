"""Sandboxes in a Docker engine, local or remote, reached through its API alone."""
