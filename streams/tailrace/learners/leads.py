"""A test of whether one model is better than another, which may be looked at after every label."""

from tailrace.learners.plain import Plain

BLOCK = 50
"""Neighbouring labels are not independent, so whole blocks are won or lost."""
STAKE = 0.5


class Lead(Plain):
    """Bets that the rival wins the next block. For a rival that is no better, a large `evidence` is that unlikely.

    It starts again whenever the bets have lost money, so that a bad past does not hide a new lead.

    >>> lead = Lead()
    >>> for _ in range(1000):
    ...     lead.note(1.0, 0.5, least=0.02)
    >>> round(lead.evidence), lead.gain
    (3325, 0.5)
    """

    def __init__(self) -> None:
        self.evidence = 1.0
        self.labels = 0
        self.block = [0.0, 0.0]
        self.totals = [0.0, 0.0]

    @property
    def gain(self) -> float:
        """By what share the rival's loss has been lower, over `labels`."""
        return 1.0 - self.totals[1] / self.totals[0] if self.totals[0] else 0.0

    def note(self, loss: float, rivals_loss: float, least: float) -> None:
        """The rival wins a block if its loss is lower by the share `least`."""
        self.labels += 1
        own, rivals = self.block = [self.block[0] + loss, self.block[1] + rivals_loss]
        if self.labels % BLOCK == 0:
            self.evidence = min(self.evidence * (1 + STAKE if rivals < own * (1 - least) else 1 - STAKE), 1e9)
            self.block, self.totals = [0.0, 0.0], [self.totals[0] + own, self.totals[1] + rivals]
            if self.evidence <= 1.0:
                self.evidence, self.labels, self.totals = 1.0, 0, [0.0, 0.0]
