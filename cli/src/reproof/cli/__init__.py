"""The `reproof` command, and the one place where the lanes are wired in."""
