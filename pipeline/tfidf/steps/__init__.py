"""The four iterations as MapReduce steps. They know no engine."""
