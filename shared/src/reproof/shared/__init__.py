"""What two or more services use: the log, jobs, sandboxes, blobs and settings."""
