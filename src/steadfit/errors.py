"""What steadfit raises and warns."""


class InputError(ValueError):
    """The data, a file or an option cannot be used. The message names the cause and the mend."""


class NoMinimiserError(InputError):
    """The objective falls without end, so there is no model to return."""


class NoMinimiserWarning(UserWarning):
    """The objective has no minimiser, and a usable finite model stands in for one."""


class NoCertificateWarning(UserWarning):
    """The loss is not convex, so no duality gap bounds the distance to the optimum."""
