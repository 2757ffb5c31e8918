"""Predictions and maps on Ray Data. It needs the `ray` extra."""
