"""The `report.html` of each job: one page that needs no network."""
