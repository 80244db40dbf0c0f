"""The lane that settles "this change breaks X"."""
