"""Users' files as tables of text. Start with reader.py."""
