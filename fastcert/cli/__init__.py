"""The `fastcert` command. Each subcommand imports its libraries when it runs, so that `--help` is instant."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from fastcert import __version__

COMMANDS = ("bound", "radii", "compare", "verify", "sbag", "size", "train", "predict", "demo")
INTERRUPTED = 130


class _Failure(click.ClickException):
    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(" ".join(message.split()))
        self.exit_code = status  # type: ignore[misc]


@contextmanager
def _one_line_errors() -> Iterator[None]:
    """Turn bad input into one line on stderr. Any other exception is a bug, and keeps its traceback."""
    try:
        yield
    except (click.exceptions.NoArgsIsHelpError, BrokenPipeError):
        raise
    except click.UsageError as error:
        raise _Failure(error.format_message(), error.exit_code) from error
    except OSError as error:
        raise _Failure(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from error
    except ValueError as error:
        raise _Failure(str(error)) from error
    except MemoryError as error:
        raise _Failure(f"out of memory. {error}") from error
    except KeyboardInterrupt as error:
        raise _Failure("interrupted", INTERRUPTED) from error


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"fastcert.cli.{name}"), name) if name in COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _one_line_errors():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        from fastcert._runtime.signals import sigterm_as_ctrl_c

        with _one_line_errors(), sigterm_as_ctrl_c():
            return super().invoke(ctx)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="fastcert")
def main() -> None:
    """Certify how many of a bagged ensemble's predictions survive data poisoning.

    Try `fastcert demo`, then `fastcert bound VOTES`.
    """
    # Imports make many objects and no garbage. Not combing through them saves a quarter of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
