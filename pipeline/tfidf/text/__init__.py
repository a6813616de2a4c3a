"""From text to counts of terms, as pure functions on arrays."""
