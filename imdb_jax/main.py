"""`python -m imdb_jax.main` and `imdb-jax`."""

import os
import signal
import sys
from collections.abc import Sequence

from imdb_jax import terminal
from imdb_jax.cli import data, parser, process, sweep, train, using
from imdb_jax.errors import UserError

VERBS = train, sweep, data, using


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = parser.parse(sys.argv[1:] if argv is None else argv, VERBS)
        process.configure()
        arguments.run(arguments)
        sys.stdout.flush()
    except UserError as error:
        terminal.say(f"error: {error}")
        return 2
    except KeyboardInterrupt as interrupt:
        terminal.say("Stopped. A run or a sweep resumes with the same command.")
        return 128 + getattr(interrupt, "signal_number", signal.SIGINT)
    except BrokenPipeError:  # as with `| head`; Python would complain again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (OSError, MemoryError) as error:
        terminal.say(f"error: {error or 'out of memory'}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
