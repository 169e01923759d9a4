# FORWARD textsiege.defenders.methods.love_mimics
# ruff: noqa
