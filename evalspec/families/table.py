"""Every family, by its name."""

from evalspec.families.binomial import BINOMIAL
from evalspec.families.cox import COX
from evalspec.families.gamma import GAMMA
from evalspec.families.gaussian import GAUSSIAN
from evalspec.families.multinomial import MULTINOMIAL
from evalspec.families.negbin import NEGBIN
from evalspec.families.ordinal import ORDINAL
from evalspec.families.poisson import POISSON
from evalspec.families.quantile import QUANTILE
from evalspec.families.zero_inflated import ZINB, ZIP
from evalspec.learners.family import Family

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        GAUSSIAN,
        BINOMIAL,
        MULTINOMIAL,
        ORDINAL,
        POISSON,
        NEGBIN,
        ZIP,
        ZINB,
        GAMMA,
        QUANTILE,
        COX,
    )
}
