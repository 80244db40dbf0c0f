"""`reproof demo`: one real job a lane, with no model and no key."""
