"""The Services job: from an access log to its application's routes."""
