"""The list of subcommands, and how any failure becomes exit code 2. Each subcommand is imported only when it runs."""

import atexit
import gc
import os
from importlib import import_module

import click

from lambda_drift.core.errors import DriftError, described
from lambda_drift.garbage import collect_rarely

COMMANDS = {
    "check": "Compare live functions with their sources.",
    "preview": "Show what a deploy would do to hand edits.",
    "diff": "Show which files and lines of a function's code were changed.",
    "snapshot": "Write live configuration as a desired-state file.",
    "import": "Store desired state for the monitor.",
    "audit": "Have the monitor read everything now, and print its report.",
    "findings": "List the open findings.",
    "explain": "Say where a desired value came from, and why a change alerted or did not.",
    "history": "Print the audit trail.",
    "status": "Show coverage and the monitor's health.",
    "accept": "Make live values the desired ones.",
    "snooze": "Silence findings until a date.",
    "revert": "Restore desired state, after showing the calls.",
    "codify": "Print the patch that puts live values into the sources.",
    "init": "Write a first configuration from how your functions are deployed.",
    "deploy": "Deploy the monitor.",
    "doctor": "Check the set-up and send a test alert.",
    "rekey": "Recover from a changed fingerprint key.",
    "demo": "Run the whole job with no AWS account.",
}


class Fatal(click.ClickException):
    exit_code = 2

    def show(self, file: object = None) -> None:
        click.echo(self.message, err=True)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"lambda_drift.cli.{cmd_name}_command").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        """Runs the command, and turns every failure into exit code 2.

        Exit code 1 means drift, so no failure may end with it, as an uncaught exception would.
        """
        collect_rarely()
        atexit.register(gc.freeze)  # spares the collections at exit, a tenth of a second for 1,000 functions
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except DriftError as error:
            raise Fatal(str(error)) from error
        except (click.Abort, KeyboardInterrupt) as stop:
            if isinstance(stop, click.Abort) or ctx.obj is not None:  # a program that runs the command lives on
                raise Fatal("Stopped.") from None
            click.echo("\nStopped.", err=True)
            os._exit(Fatal.exit_code)  # an ordinary exit would wait until every thread has read its target
        except BrokenPipeError:
            raise click.exceptions.Exit(2) from None
        except Exception as error:
            raise Fatal(f"lambda-drift has a fault: {described(error)}. Please report it.") from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="lambda-drift")
def main() -> None:
    """Finds AWS Lambda settings that no longer match what you intended.

    Exit codes: 0 no drift, 1 drift, 2 error, 3 no drift found but something could not be read.
    """
