"""Names for tables and columns that a query can use without quotes."""

import contextlib
import sqlite3
import unicodedata
from collections.abc import Container
from functools import lru_cache
from itertools import count

_LONGEST = 60


def sql_name(words: str, taken: Container[str], otherwise: str) -> str:
    """`Unit price` gives unit_price, `2024` gives _2024, and `Group` gives group_."""
    words = unicodedata.normalize("NFKC", words).lower().replace("%", " percent ")
    kept = "".join(sign if unicodedata.category(sign)[0] in "LMN" else " " for sign in words)
    name = "_".join(kept[:_LONGEST].split()) or otherwise
    if name[0].isdigit() or name.startswith("sqlite"):
        name = f"_{name}"
    if _is_reserved(name):
        name += "_"
    if name not in taken:
        return name
    numbered = (f"{name.rstrip('_')}_{number}" for number in count(2))
    return next(each for each in numbered if each not in taken)


@lru_cache(maxsize=1_024)
def _is_reserved(name: str) -> bool:
    """SQLite knows best. Some words, such as current_date, are allowed but mean something else."""
    query = f"WITH {name}({name}) AS (SELECT 7) SELECT {name} FROM {name}"
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        try:
            return bool(database.execute(query).fetchone() != (7,))
        except sqlite3.Error:
            return True
