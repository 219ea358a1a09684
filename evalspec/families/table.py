"""Every family, by its name."""

from evalspec.families.binomial import BINOMIAL
from evalspec.families.gamma import GAMMA
from evalspec.families.gaussian import GAUSSIAN
from evalspec.families.multinomial import MULTINOMIAL
from evalspec.families.negbin import NEGBIN
from evalspec.families.poisson import POISSON
from evalspec.learners.family import Family

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        GAUSSIAN,
        BINOMIAL,
        MULTINOMIAL,
        POISSON,
        NEGBIN,
        GAMMA,
    )
}
