"""The table of JSON values by key."""

import json
import sqlite3
from typing import Any


def read_state(db: sqlite3.Connection, key: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM state WHERE key = ?", (key,)).fetchone()
    return json.loads(row[0]) if row else default


def write_state(db: sqlite3.Connection, key: str, value: Any) -> None:
    """Store `value`, or forget the key if it is None."""
    if value is None:
        db.execute("DELETE FROM state WHERE key = ?", (key,))
    else:
        db.execute("REPLACE INTO state VALUES (?, ?)", (key, json.dumps(value)))
