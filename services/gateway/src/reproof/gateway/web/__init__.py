"""The web pages. `Door` has checked who is asking before any of these routes runs."""
