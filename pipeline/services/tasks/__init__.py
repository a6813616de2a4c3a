"""The Luigi tasks of the Services job."""
