"""The exceptions and warnings that are worth catching by name."""


class ImpossibleSequenceError(ValueError):
    """No path can emit a sequence, so it has neither a best path nor posteriors."""


class CollapsedStateError(ValueError):
    """Training shrank a covariance to nothing, where the likelihood has no maximum."""


class ConvergenceWarning(UserWarning):
    """A fit used up the default number of iterations."""


class DegeneracyWarning(UserWarning):
    """No start led to a sound model: some state collapsed, or rests on a handful of points."""
