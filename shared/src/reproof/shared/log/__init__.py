"""The append-only, hash-chained record from which every report is built."""
