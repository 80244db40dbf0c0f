"""One module a group of commands. Each imports what is slow only when a command runs."""
