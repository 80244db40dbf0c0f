"""The lane that settles "the agent went wrong at step k"."""
