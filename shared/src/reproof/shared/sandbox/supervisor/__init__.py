"""The first process of every sandbox, and the host's side of the talk with it."""
