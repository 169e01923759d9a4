# FORWARD textsiege.defenders.methods.smoothing
# ruff: noqa
from textsiege.defenders.methods.smoothing import MIN_KEPT as MIN_KEPT
from textsiege.defenders.methods.smoothing import CERTIFICATE_DRAWS as CERTIFICATE_DRAWS
from textsiege.defenders.methods.smoothing import CERTIFICATE_CONFIDENCE as CERTIFICATE_CONFIDENCE
from textsiege.defenders.methods.smoothing import RanMASK as RanMASK
from textsiege.defenders.methods.smoothing import certified_radius as certified_radius
