# FORWARD textsiege.victims.transformer.gradients
# ruff: noqa
from textsiege.victims.transformer.gradients import READ_AT_ONCE as READ_AT_ONCE
from textsiege.victims.transformer.gradients import first_order_gains as first_order_gains
from textsiege.victims.transformer.gradients import saliencies as saliencies
