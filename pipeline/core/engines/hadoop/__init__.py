"""Runs steps as Hadoop Streaming jobs, through mrjob."""
