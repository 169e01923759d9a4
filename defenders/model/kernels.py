# FORWARD textsiege.victims.seeding
# ruff: noqa
from textsiege.victims.seeding import without_cudnn_attention as without_cudnn_attention
from textsiege.victims.seeding import deterministic_kernels as deterministic_kernels
