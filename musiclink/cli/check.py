"""`musiclink check`: what a file is taken for, and what is wrong with its data."""

from typing import TYPE_CHECKING

import click

from musiclink.cli.files import reading_options

if TYPE_CHECKING:
    from musiclink.formats import ReadOptions

SHOWN_PROBLEMS = 50
_KINDS = {"usage": "a usage log", "catalogue": "a catalogue", "shares": "a shares table"}


@click.command()
@click.argument("file")
@click.option("--as", "kind", type=click.Choice(list(_KINDS)), help="Read it as this, whatever it looks like.")
@click.option("-o", "--output", metavar="FILE", help="Write every problem to this table.")
@reading_options
def check(
    file: str, kind: str | None, output: str | None, usage_options: ReadOptions, catalogue_options: ReadOptions
) -> None:
    """Show how FILE is read, and list the problems in its data."""
    from musiclink.books.territories import countries_in
    from musiclink.formats import check_output, write_table
    from musiclink.formats.problems import check_file

    if output:
        check_output(output, [file])
    findings = check_file(file, usage_options, catalogue_options, kind, is_territory=countries_in)
    problems = findings.problems
    report = [f"{file}: {_KINDS[findings.kind]}, in {findings.format}.", *findings.notes, ""]
    report += [f"  {name}: {count}" for name, count in findings.counts.items()]
    count = problems.height + len(findings.errors)
    report += ["", f"{count:,} problem(s) in the data." if count else "No problems in the data."]
    report += [f"{name}, line {line}: {problem}" for name, line, problem in problems.head(SHOWN_PROBLEMS).rows()]
    if output:
        write_table(problems, output)
    elif problems.height > SHOWN_PROBLEMS:
        report.append(f"These are the first {SHOWN_PROBLEMS}; -o FILE writes them all.")
    report += [f"Cannot be used for money until this is settled: {error}" for error in findings.errors]
    click.echo("\n".join(report))
