"""The product of bonuses."""

from typing import final

from outrider.core.part import Part


@final
class Product(Part):
    """Multiply the method's bonuses in place of adding them; with none, `e3b` and `rnd`.

    Henaff, Jiang and Raileanu (2023), arXiv:2306.03236, multiply an episodic bonus by a global
    one and then normalise. Here each factor is normalised and weighted by its own settings.
    """
