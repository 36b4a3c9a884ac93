"""Runs native packages' own tests inside a plugin. See `scripts/check-native-wheels`."""
