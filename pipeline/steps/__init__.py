"""The MapReduce steps. They read and write the workspace, and know no engine."""
