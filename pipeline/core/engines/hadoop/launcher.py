"""The script that mrjob copies to each task. It must start where the package is missing."""

import sys
import traceback

# All that Hadoop passes back from a failed task is its exit code.
CANNOT_IMPORT = 86

if __name__ == "__main__":
    try:
        from pipeline.core.engines.hadoop.job import StepJob
    except Exception:
        traceback.print_exc()
        sys.exit(CANNOT_IMPORT)
    StepJob.run()
