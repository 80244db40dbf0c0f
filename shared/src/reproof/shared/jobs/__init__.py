"""Jobs, their tasks, and the leases under which workers run them."""
