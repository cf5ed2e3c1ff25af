"""Many trials: from a grid or a search, run in cohorts, ranked with intervals."""
