"""`musiclink evaluate`: scores a links file."""

import json

import click


@click.command()
@click.argument("links")
@click.argument("truth")
@click.option("--key", default="usage_id", show_default=True, help="The column that names a line in both files.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def evaluate(links: str, truth: str, key: str, as_json: bool) -> None:
    """Score LINKS against TRUTH, a table of each line's right work_id."""
    from musiclink.linking import evaluation

    figures = evaluation.evaluate(links, truth, key)
    lines = (f"{name.replace('_', ' '):<20} {'-' if value is None else value}" for name, value in figures.items())
    click.echo(json.dumps(figures) if as_json else "\n".join(lines))
