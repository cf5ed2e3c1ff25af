"""The shipped experiments. `experiment NAME` finds them."""
