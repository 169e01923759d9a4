"""Randomly initialised models of each family, with tokenizers built on the spot."""

import string

import tokenizers
import torch
import transformers

from support.reviews import reviews

FAMILIES = ("bert", "distilbert", "roberta")
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}


def save_backbone(family, folder):
    texts = [text.lower() for text, _ in reviews(200)]
    if family == "roberta":
        pieces = tokenizers.ByteLevelBPETokenizer()
        special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        pieces.train_from_iterator(texts, 600, special_tokens=special, show_progress=False)
        tokenizer = transformers.RobertaTokenizerFast(*pieces.save_model(str(folder)))
        sizes = {**SIZES, "intermediate_size": 32, "type_vocab_size": 1}
    else:
        words = sorted({word.strip(".,") for text in texts for word in text.split()})
        vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", ",", *words]
        vocabulary += [start + letter for letter in string.ascii_lowercase for start in ("", "##")]
        (folder / "vocab.txt").write_text("\n".join(dict.fromkeys(vocabulary)))
        if family == "bert":
            tokenizer = transformers.BertTokenizerFast(str(folder / "vocab.txt"))
            sizes = {**SIZES, "intermediate_size": 32}
        else:
            tokenizer = transformers.DistilBertTokenizerFast(str(folder / "vocab.txt"))
            sizes = {"dim": 16, "n_layers": 2, "n_heads": 2, "hidden_dim": 32}
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(tokenizer), initializer_range=0.2, **sizes
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
