"""What a label is, and the scores and intervals that follow from it."""
