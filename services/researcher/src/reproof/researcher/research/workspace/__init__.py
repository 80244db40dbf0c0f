"""The study's files: where they go, who may change them, and their copy in a sandbox."""
