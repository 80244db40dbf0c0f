"""From the files and labels that a user names to the cases of a job."""
