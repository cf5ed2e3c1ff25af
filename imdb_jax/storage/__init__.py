"""Files that are whole or absent, array files, and the layout of a run's folder."""
