"""`lambda-drift import`: its options and help."""

from dataclasses import replace

import click

from lambda_drift.cli.expected import loader_for
from lambda_drift.cli.options import Setup, with_setup
from lambda_drift.reports.commands.changes import import_json, import_text
from lambda_drift.workflows.commands.import_sources import import_sources
from lambda_drift.workflows.sources.followed_objects import terraform_hints_of


@click.command("import")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...", type=click.Path(readable=False))
@click.option("--dry-run", is_flag=True, help="Show what would change, and store nothing.")
@with_setup("accounts", "functions", "text_or_json", "output", "terraform_directory")
def command(setup: Setup, sources: tuple[str, ...], dry_run: bool) -> None:
    """Store desired state for the monitor, and show what changes. It takes the SOURCEs that `check` does.

    Only what a source has changed since it was last imported counts, so an accepted value stays. A value that a
    refresh could have copied into a state becomes desired once CloudTrail shows that the state's tool wrote it.
    """
    loaded = replace(loader_for(setup), terraform_hints=lambda source: terraform_hints_of(setup.monitor, source)).load(
        sources
    )
    imported = import_sources(setup.monitor, setup.scope, loaded, dry_run=dry_run)
    setup.write((import_json if setup.is_json else import_text)(imported, dry_run))
