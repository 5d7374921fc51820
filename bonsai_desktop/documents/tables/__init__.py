"""Sheets and CSV files as typed columns, to calculate with."""
