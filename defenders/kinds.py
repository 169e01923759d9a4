"""The built-in defenders, by the `kind` that a config gives."""

from .ada import ADA, MixADA
from .ascc import ASCC
from .base import Baseline, Defender
from .dne import DNE
from .fast_gradient import FGM, FGSM
from .freeat import FreeAT
from .freelb import FreeLB, FreeLBPlusPlus
from .infobert import InfoBERT
from .losses import Flooding, LabelSmoothing, Temperature
from .love import LOVE
from .pgd import PGD
from .ranmask import RanMASK
from .ready_made import Checkpoint
from .rsmi import RSMI
from .safer import SAFER
from .stabilizer import Stabilizer, StabilizerTransfer
from .tavat import TAVAT

DEFENDERS: dict[str, type[Defender] | type[Checkpoint]] = {
    "baseline": Baseline,
    "fgm": FGM,
    "fgsm": FGSM,
    "pgd": PGD,
    "freeat": FreeAT,
    "freelb": FreeLB,
    "freelb++": FreeLBPlusPlus,
    "tavat": TAVAT,
    "infobert": InfoBERT,
    "stabilizer": Stabilizer,
    "stabilizer-transfer": StabilizerTransfer,
    "love": LOVE,
    "ada": ADA,
    "mixada": MixADA,
    "dne": DNE,
    "ascc": ASCC,
    "safer": SAFER,
    "ranmask": RanMASK,
    "rsmi": RSMI,
    "flooding": Flooding,
    "label-smoothing": LabelSmoothing,
    "temperature": Temperature,
    "checkpoint": Checkpoint,
}
