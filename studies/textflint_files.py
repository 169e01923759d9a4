"""Write TextFlint's SwapLonger set into data/textflint, less its three lines that have no word."""

from pathlib import Path

from textsiege.tasks.data.files import download

SOURCE = (
    "https://raw.githubusercontent.com/BeyonderXX/MINER/552049139cc61dec8fba19f1e941e96caf630a6a/"
    "data/conll2003/trans_data/ToLonger/trans/test.txt"
)
FILE = Path(__file__).parent.parent / "data/textflint/swap_longer.conll"

if __name__ == "__main__":
    lines = download(SOURCE, "SOURCE").read_text("utf-8").split("\n")
    FILE.parent.mkdir(parents=True, exist_ok=True)
    FILE.write_text("\n".join(line for line in lines if not line.startswith(" ")), "utf-8")
