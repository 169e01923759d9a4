"""Write MiniLM into data/, rounded to float16: half the size, for an offline GPU host."""

from pathlib import Path
from shutil import copyfile

from safetensors.torch import load_file, save_file

from textsiege.bench.models.folders import model_files
from textsiege.bench.models.hub import find_model

SOURCE = "sentence-transformers/all-MiniLM-L6-v2"
FOLDER = Path(__file__).parent.parent / "data/all-MiniLM-L6-v2-float16"

if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for path in model_files(find_model(SOURCE, "SOURCE").folder):
        copyfile(path, FOLDER / path.name)
    weights = FOLDER / "model.safetensors"
    rounded = {
        name: tensor.half() if tensor.is_floating_point() else tensor.clone()
        for name, tensor in load_file(weights).items()
    }
    save_file(rounded, weights, {"format": "pt"})
