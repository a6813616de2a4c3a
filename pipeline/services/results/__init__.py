"""Reading a finished Services run: routing and exports."""
