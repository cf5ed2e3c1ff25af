"""Tables, progress and users' text, for terminals, notebooks and spreadsheets."""
