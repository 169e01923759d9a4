"""Write MiniLM into data/, rounded to float16: half the size, for an offline GPU host."""

from pathlib import Path
from shutil import copyfile

import torch
from safetensors.torch import load_file, save_file

from textsiege.victims.transformer.hub import find_model, model_files

SOURCE = "sentence-transformers/all-MiniLM-L6-v2"
FOLDER = Path(__file__).parent.parent / "data/all-MiniLM-L6-v2-float16"
BITS = 10  # one fewer than float16 has, and two more than bfloat16; the kit packs 2.8 MB smaller


def in_float16(weights: torch.Tensor) -> torch.Tensor:
    mantissa, exponent = weights.frexp()
    return torch.ldexp((mantissa * 2**BITS).round(), exponent - BITS).half()


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for path in model_files(find_model(SOURCE, "SOURCE").folder):
        copyfile(path, FOLDER / path.name)
    weights = FOLDER / "model.safetensors"
    rounded = {
        name: in_float16(tensor) if tensor.is_floating_point() else tensor.clone()
        for name, tensor in load_file(weights).items()
    }
    save_file(rounded, weights, {"format": "pt"})
