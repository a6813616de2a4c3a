"""What every job is built on. Nothing here knows of documents or logs."""
