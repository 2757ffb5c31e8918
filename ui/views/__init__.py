"""One module per tab. Each has `build()`, which lays it out, and a `router` for its data."""
