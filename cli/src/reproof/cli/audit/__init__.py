"""What the `audit` commands do and show."""
