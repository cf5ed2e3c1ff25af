"""`python -m imdb_jax.main` and `imdb-jax`."""

import sys
from collections.abc import Sequence

from imdb_jax.cli import data, parser, process, sweep, train, using
from imdb_jax.display import terminal
from imdb_jax.encoders import watching
from imdb_jax.errors import UserError

VERBS = train, sweep, data, using


def main(argv: Sequence[str] | None = None) -> int:
    process.start()
    try:
        arguments = parser.parse(sys.argv[1:] if argv is None else argv, VERBS)
        process.prepare_to_compute()
        with watching.shown(quiet=False):
            arguments.run(arguments)
        sys.stdout.flush()
    except UserError as error:
        terminal.say(f"error: {error}")
        return 2
    except KeyboardInterrupt as interrupt:
        terminal.say("Stopped. A run or a sweep resumes with the same command.")
        return 128 + getattr(interrupt, "signal_number", 2)  # 2 is SIGINT
    except ModuleNotFoundError as error:  # as in the install that only predicts
        terminal.say(f"error: {error}. `pip install .` in the checkout adds the dependencies.")
        return 1
    except BrokenPipeError:  # as with `| head`
        return 1
    except (OSError, MemoryError) as error:
        terminal.say(f"error: {str(error) or 'out of memory'}")
        return 1
    finally:
        process.drop_unwritable_output()
    return 0


if __name__ == "__main__":
    sys.exit(main())
