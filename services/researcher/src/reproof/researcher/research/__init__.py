"""Takes a brief through nine stages to a paper, and checks the paper against its own code."""
