"""What with-hadoop is made of. It needs only Python's standard library."""
