"""Chips -> features -> calibrated predictions."""
