"""Talks to a model, and knows what that costs. Budgets and the log are in `jobs.model_calls`."""
