"""Fixes that a model proposes. They are tried and judged like any other."""
