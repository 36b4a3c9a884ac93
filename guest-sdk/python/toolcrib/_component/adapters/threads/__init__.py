"""Runs threads and thread pools in a sandbox that has one thread. Start at `turns`."""
