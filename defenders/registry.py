"""The built-in defenders, by the `kind` that a config gives."""

from textsiege.defenders.base import Baseline, Defender
from textsiege.defenders.methods.ada import ADA, MixADA
from textsiege.defenders.methods.ascc import ASCC
from textsiege.defenders.methods.controls import NamesOnly, NoAspect, NoNames
from textsiege.defenders.methods.dne import DNE
from textsiege.defenders.methods.fast_gradient import FGM, FGSM
from textsiege.defenders.methods.freeat import FreeAT
from textsiege.defenders.methods.freelb import FreeLB, FreeLBPlusPlus
from textsiege.defenders.methods.infobert import InfoBERT
from textsiege.defenders.methods.linkers import (
    BM25,
    AcroBERT,
    CrossEncoder,
    Light,
    Popularity,
    Trigram,
)
from textsiege.defenders.methods.losses import Flooding, LabelSmoothing, Temperature
from textsiege.defenders.methods.love import LOVE
from textsiege.defenders.methods.normalise import Normalise
from textsiege.defenders.methods.pgd import PGD
from textsiege.defenders.methods.ranmask import RanMASK
from textsiege.defenders.methods.relations import CoLAKE, Counts, KMeans, RoCORE
from textsiege.defenders.methods.rsmi import RSMI
from textsiege.defenders.methods.safer import SAFER
from textsiege.defenders.methods.sent import SENT
from textsiege.defenders.methods.stabilizer import Stabilizer, StabilizerTransfer
from textsiege.defenders.methods.taggers import BiLstmCrf, Generative, TeacherStudent
from textsiege.defenders.methods.tavat import TAVAT
from textsiege.victims.deployed import Http, Prompt, ZeroShot
from textsiege.victims.external import Checkpoint, ReadyMade

DEFENDERS: dict[str, type[Defender] | type[ReadyMade]] = {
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
    "normalise": Normalise,
    "sent": SENT,
    "names-only": NamesOnly,
    "no-names": NoNames,
    "no-aspect": NoAspect,
    "counts": Counts,
    "colake": CoLAKE,
    "k-means": KMeans,
    "rocore": RoCORE,
    "trigram": Trigram,
    "light-linker": Light,
    "cross-encoder": CrossEncoder,
    "popularity": Popularity,
    "bm25": BM25,
    "acrobert": AcroBERT,
    "bilstm-crf": BiLstmCrf,
    "teacher-student": TeacherStudent,
    "generative": Generative,
    "checkpoint": Checkpoint,
    "http": Http,
    "prompt": Prompt,
    "zero-shot": ZeroShot,
}
