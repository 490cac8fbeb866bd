"""Fetches the Appliances table of Candanedo, Feldheim and Deramaix (2017; CC BY 4.0) from UCI."""

import gzip
import io
from http.client import HTTPException
from urllib.request import urlopen

import click
import pandas as pd

from rollcast.runtime.files import write_bytes

URL = "https://archive.ics.uci.edu/ml/machine-learning-databases/00374/energydata_complete.csv"
ROWS, COLUMNS = 19_735, 29


@click.command(help=__doc__)
@click.argument("output")
@click.option("--url", default=URL, show_default=True)
def main(output: str, url: str) -> None:
    try:
        with urlopen(url, timeout=60) as response:
            content = response.read()
        table = pd.read_csv(io.BytesIO(content))
    except (OSError, ValueError, HTTPException) as error:
        raise click.ClickException(f"cannot fetch a table from {url}: {error}") from error
    if table.shape != (ROWS, COLUMNS) or list(table.columns[:2]) != ["date", "Appliances"]:
        raise click.ClickException(
            f"{url} gave {len(table):,} rows of {table.shape[1]} columns, from {table.columns[0]!r} on; "
            f"expected {ROWS:,} rows of {COLUMNS}, from 'date' and 'Appliances' on"
        )
    write_bytes(output, gzip.compress(content))
    click.echo(f"wrote {output}")


if __name__ == "__main__":
    main()
