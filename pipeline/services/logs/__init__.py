"""Access logs: from blocks of lines to distinct URLs and what became of their requests."""
