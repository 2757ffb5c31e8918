"""Results as Markdown."""

import pandas as pd


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*titles: object) -> None:
    print(f"\n| {' | '.join(map(str, titles))} |\n|{'---|' * len(titles)}")


def print_table(title: str, table: pd.DataFrame, digits: int = 1) -> None:
    header(title, *table.columns)
    for name, values in table.iterrows():
        row(name, *(f"{value:.{digits}f}" for value in values))
