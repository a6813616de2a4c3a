"""How an engine tells whoever is watching what it has done."""


class Monitor:
    """Ignores it all. The terminal and the scheduler have subclasses."""

    def progress(self, done: float, total: int) -> None:
        """`done` of the step's `total` bytes. Call it as often as is convenient."""

    def track(self, url: str) -> None:
        """A page elsewhere follows this step."""
