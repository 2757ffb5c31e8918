"""Results as Markdown."""

import pandas as pd


def print_table(title: str, table: pd.DataFrame, digits: int = 1) -> None:
    print(f"\n| {title} | {' | '.join(table.columns)} |\n|{'---|' * (table.shape[1] + 1)}")
    for name, row in table.iterrows():
        print(f"| {name} | {' | '.join(f'{value:.{digits}f}' for value in row)} |")
