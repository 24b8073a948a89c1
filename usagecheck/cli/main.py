"""The `usagecheck` command and its exit statuses."""

import gc
import importlib
import sys

import click

from usagecheck.cli.terminal import printable, require_address_space
from usagecheck.errors import UsageCheckError
from usagecheck.version import __version__

_COMMANDS = (
    "analyse",
    "serve",
    "inspect",
    "infer",
    "check",
    "findings",
    "report",
    "conversion",
    "funnel",
    "retention",
    "compare",
    "trend",
    "sessions",
    "weights",
    "predict",
    "simulate",
    "remove",
    "examples",
)
_ALIASES = {"analyze": "analyse"}


class _Commands(click.Group):
    """Each command is the function of its name in the module of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = _ALIASES.get(cmd_name, cmd_name)
        if name not in _COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"usagecheck.cli.{name}"), name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            require_address_space()
            return super().invoke(ctx)
        except BrokenPipeError:  # click ends quietly, as `| head` expects
            raise
        except (UsageCheckError, OSError) as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            sys.exit(2)
        except MemoryError:
            click.echo("Error: out of memory. Use fewer views (--top-views), cuts or patterns.", err=True)
            sys.exit(2)
        except KeyboardInterrupt:
            click.echo("\nInterrupted. The study is as it was.", err=True)
            sys.exit(130)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__)
def main() -> None:
    """Find out how people really use an app, from its usage logs.

    Start with `usagecheck inspect LOG`, then `usagecheck analyse LOG`. A file usagecheck.toml in the
    working folder can name the logs and hold any option; flags win.
    """


def run() -> None:
    """The program. Python's collector would spend a tenth of a short command on what the imports leave."""
    gc.set_threshold(100_000)
    try:
        main(prog_name="usagecheck")
    finally:
        gc.freeze()
