"""The HTTP API: takes jobs, serves reports and runs the dispatcher."""
