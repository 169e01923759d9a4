"""The jobs that fill `models/`: a file for each thing that can be made."""
