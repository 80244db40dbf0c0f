"""Throwaway, offline machines to run untrusted commands in."""
