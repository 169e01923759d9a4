"""`textsiege compare`: whether a new model is worse."""
