"""A run folder around `training`: who owns it, checkpoints, provenance. Start with run.py."""
