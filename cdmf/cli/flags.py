"""Command-line flags, made from declared settings. One that is not given arrives as None."""

from collections.abc import Callable
from typing import Any

import click

from cdmf.options import Options


def flags_of(*groups: type[Options]) -> Callable[[Any], Any]:
    """Decorate a command with a flag for each setting of these groups."""

    def decorate(command: Any) -> Any:
        declared = [setting for group in groups for setting in group.declared()]
        for name, kind, default, rule in reversed(declared):
            flag = name.replace("_", "-")
            shown = "" if default in (None, False) else f"  [default: {default}]"
            command = click.option(
                f"--{flag}/--no-{flag}" if kind is bool and default is not False else f"--{flag}",
                name,
                type=click.Choice(rule.choices) if rule.choices else kind,
                is_flag=kind is bool,
                default=None,
                metavar=rule.metavar,
                help=rule.help + shown,
            )(command)
        return command

    return decorate
