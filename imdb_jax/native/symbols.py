"""The names by which the pieces of machine code find each other when they are linked."""

HANDLER = "imdb_jax_handler"  # what XLA calls
TASK = "imdb_jax_task"  # what each of its threads calls
LOOP = "imdb_jax_loop"  # what a task calls: the only piece that differs from loop to loop
