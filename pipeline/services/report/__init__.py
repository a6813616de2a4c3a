"""The Services job's `report.html` and closing summary."""
