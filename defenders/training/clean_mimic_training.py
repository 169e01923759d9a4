# FORWARD textsiege.defenders.methods.love_training
# ruff: noqa
