"""The `cdmf` command. Each module in commands/ gives one `command`."""

import atexit
import gc
import importlib
import pkgutil
import sys

import click

from cdmf.cli import commands
from cdmf.cli.messages import messages_on_stderr
from cdmf.errors import CdmfError, InputError

INTERRUPTED = 130


class _Cdmf(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{commands.__name__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> None:
        try:
            with messages_on_stderr():
                super().invoke(ctx)
        except CdmfError as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(error.exit_code)
        except MemoryError:
            click.echo("Error: Out of memory. Try a lower --rank, or fewer ratings.", err=True)
            sys.exit(InputError.exit_code)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except OSError as error:  # such as a full disk behind standard output
            click.echo(f"Error: {error}", err=True)
            sys.exit(CdmfError.exit_code)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            sys.exit(INTERRUPTED)


@click.group(cls=_Cdmf, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="cdmf")
def main() -> None:
    """Learn from ratings to predict ratings and recommend items. Start with `cdmf run`."""


def start() -> None:
    """`main` in its own process, whose imports and exit would waste time collecting garbage."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    main(prog_name="cdmf")
