"""The shell of a report: one page that needs no network."""
