"""The Luigi tasks, and how they meet a terminal, a scheduler and cron."""
