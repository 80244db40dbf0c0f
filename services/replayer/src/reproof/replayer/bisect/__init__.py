"""Finds the step after which a check changes its result, in one pass over a trajectory."""
