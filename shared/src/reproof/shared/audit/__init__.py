"""What lets an outsider check the log: signed bundles and heads, reruns, and erasure."""
