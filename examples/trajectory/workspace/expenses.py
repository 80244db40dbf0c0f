"""Total a file of expenses."""

import csv
import sys
from decimal import Decimal
from pathlib import Path


def parse_amount(text: str) -> Decimal:
    return Decimal(text.replace(",", ""))


def read_rows(path: str) -> list[dict[str, str]]:
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


if __name__ == "__main__":
    print(sum(parse_amount(row["amount"]) for row in read_rows(sys.argv[1])))
