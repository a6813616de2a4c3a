"""luigid, set up so that the morning shows what happened in the night."""
