# FORWARD textsiege.defenders.methods.rsmi
# ruff: noqa
from textsiege.defenders.methods.rsmi import Lengths as Lengths
from textsiege.defenders.methods.rsmi import STRIDE as STRIDE
from textsiege.defenders.methods.rsmi import ROUNDS as ROUNDS
from textsiege.defenders.methods.rsmi import BITS as BITS
from textsiege.defenders.methods.rsmi import host_noise as drawn_on_host
from textsiege.defenders.methods.rsmi import device_noise as drawn_on_device
