"""The `steadfit` command. Its modules import the library inside functions, so that `--help` is quick."""

import os
import sys
from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path

from cyclopts import App, CycloptsError, MissingArgumentError, Parameter

import steadfit
from steadfit.cli.console import say
from steadfit.cli.evaluate import evaluate
from steadfit.cli.export import export
from steadfit.cli.fit import fit
from steadfit.cli.predict import predict
from steadfit.cli.reproduce import reproduce
from steadfit.cli.review import review
from steadfit.cli.stress import stress
from steadfit.errors import InputError

app = App(
    name="steadfit",
    help="Learn accurate models from imperfect labels.",
    help_format="plaintext",
    version=lambda: steadfit.__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_int_as_exit_code_else_zero",
    suppress_keyboard_interrupt=False,
    exit_on_error=False,
    print_error=False,
)
_COMMANDS: list[Callable[..., object]] = [fit, review, predict, evaluate, export, stress, reproduce]
for order, command in enumerate(_COMMANDS):
    app.command(command, sort_key=order)
app.register_install_completion_command(help="Set up tab completion for bash, zsh or fish.")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and turn each failure that a user can mend into one line and an exit code."""
    try:
        code = _run(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
        return int(code)
    except KeyboardInterrupt:
        return _fail("Stopped.", 130)
    except BrokenPipeError:
        # The reader has seen enough. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except CycloptsError as error:
        return _fail(f"Error: {error}", 2)
    except InputError as error:
        return _fail(f"Error: {error}")
    except OSError as error:
        return _fail(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
    except MemoryError:
        return _fail("Error: there is not enough memory for this job. Try fewer rows or columns.")


def _run(words: list[str]) -> int:
    """An option of several values swallows the file in `fit --label y train.csv`, and must give it back."""
    try:
        return app(words)
    except MissingArgumentError:
        for start, word in enumerate(words):
            values = list(takewhile(lambda own: own == "-" or own[:1] != "-", words[start + 1 :]))
            kept = {"--label": "=" not in word, "--embed": 0}.get(word.partition("=")[0], len(values))
            if len(values) > kept and (Path(values[-1]).exists() or set(values[-1]) & set("./*-")):
                words.insert(1, words.pop(start + len(values)))
                return app(words)
        raise


def _fail(message: str, code: int = 1) -> int:
    say(" ".join(message.split("\n")), sys.stderr)
    return code
