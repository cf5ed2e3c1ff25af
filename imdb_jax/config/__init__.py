"""Configs: their fields, checks, overrides and files."""
