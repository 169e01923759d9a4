"""The built-in defenders, by the `kind` that a config gives."""

from .base import Baseline, Checkpoint, Defender
from .freelb import FreeLB, FreeLBPlusPlus
from .love import LOVE
from .pgd import PGD
from .ranmask import RanMASK
from .stabilizer import Stabilizer
from .tavat import TAVAT

DEFENDERS: dict[str, type[Defender] | type[Checkpoint]] = {
    "baseline": Baseline,
    "pgd": PGD,
    "freelb": FreeLB,
    "freelb++": FreeLBPlusPlus,
    "tavat": TAVAT,
    "stabilizer": Stabilizer,
    "love": LOVE,
    "ranmask": RanMASK,
    "checkpoint": Checkpoint,
}
