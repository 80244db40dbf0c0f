"""The lane that settles "these are the results"."""
