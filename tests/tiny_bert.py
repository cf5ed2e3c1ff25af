"""A small random BERT in Hugging Face's layout, and its vectors by an independent computation."""

import json
import string

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import special

WIDTH, HEADS, LAYERS, POSITIONS = 16, 2, 3, 160
LETTERS = string.ascii_lowercase + string.digits
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", ":", *LETTERS, *(f"##{c}" for c in LETTERS)]
CONFIG = {
    "model_type": "bert",
    "vocab_size": len(VOCABULARY),
    "hidden_size": WIDTH,
    "intermediate_size": 24,
    "num_attention_heads": HEADS,
    "num_hidden_layers": LAYERS,
    "max_position_embeddings": POSITIONS,
    "layer_norm_eps": 1e-3,
}
TOKENIZER = {
    "version": "1.0",
    "truncation": {"max_length": 5, "strategy": "LongestFirst", "stride": 0},  # to be ignored
    "added_tokens": [],
    "normalizer": {"type": "Lowercase"},
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "post_processor": {"type": "BertProcessing", "sep": ["[SEP]", 3], "cls": ["[CLS]", 2]},
    "model": {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 1000,
        "vocab": {token: number for number, token in enumerate(VOCABULARY)},
    },
}


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def write(folder, seed=0, *, pooling="mean_tokens", modules=("Transformer", "Pooling"), **config):
    """Each letter is a token. The encoder reads 150 of them."""
    write_json(folder / "config.json", CONFIG | config)
    write_json(folder / "tokenizer.json", TOKENIZER)
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": 150})
    write_json(folder / "1_Pooling" / "config.json", {f"pooling_mode_{pooling}": True})
    steps = [
        {"type": f"sentence_transformers.models.{kind}", "path": f"{number}_{kind}"}
        for number, kind in enumerate(modules)
    ]
    write_json(folder / "modules.json", steps)

    shapes = {
        "embeddings.word_embeddings": (len(VOCABULARY), WIDTH),
        "embeddings.position_embeddings": (POSITIONS, WIDTH),
        "embeddings.token_type_embeddings": (2, WIDTH),
        "embeddings.LayerNorm": (WIDTH,),
    }
    for layer in (f"encoder.layer.{n}" for n in range(LAYERS)):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            shapes[f"{layer}.attention.{name}"] = WIDTH, WIDTH
        shapes[f"{layer}.intermediate.dense"] = 24, WIDTH
        shapes[f"{layer}.output.dense"] = WIDTH, 24
        shapes[f"{layer}.attention.output.LayerNorm"] = (WIDTH,)
        shapes[f"{layer}.output.LayerNorm"] = (WIDTH,)
    random, weights = np.random.default_rng(seed), {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = random.normal("LayerNorm" in name, 0.3, shape)
        if not name.endswith("_embeddings"):
            weights[f"{name}.bias"] = random.normal(0, 0.3, shape[0])
    save_file({k: v.astype(np.float32) for k, v in weights.items()}, folder / "model.safetensors")
    return folder


def ids_of(text):
    pieces = [
        f"##{letter}" if place and letter != ":" else letter
        for word in text.lower().split()
        for place, letter in enumerate(word)
    ]
    return [VOCABULARY.index(piece) for piece in ("[CLS]", *pieces, "[SEP]")]


def states(folder, ids):
    """[layers, tokens, width] for one text, in float64, with no padding and a loop over heads."""
    weights = {k: v.astype(float) for k, v in load_file(folder / "model.safetensors").items()}

    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-3)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    x = weights["embeddings.word_embeddings.weight"][ids]
    x = x + weights["embeddings.position_embeddings.weight"][: len(ids)]
    x = norm(x + weights["embeddings.token_type_embeddings.weight"][0], "embeddings")
    found = []
    for layer in (f"encoder.layer.{n}" for n in range(LAYERS)):
        parts = (dense(x, f"{layer}.attention.self.{name}") for name in ("query", "key", "value"))
        heads = [
            special.softmax(q @ k.T / np.sqrt(WIDTH / HEADS), axis=1) @ v
            for q, k, v in zip(*(np.hsplit(part, HEADS) for part in parts), strict=True)
        ]
        output = f"{layer}.attention.output"
        x = norm(x + dense(np.hstack(heads), f"{output}.dense"), output)
        inner = dense(x, f"{layer}.intermediate.dense")
        x = norm(x + dense(inner * special.ndtr(inner), f"{layer}.output.dense"), f"{layer}.output")
        found.append(x)
    return np.array(found)
