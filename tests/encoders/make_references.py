"""Writes references.json. Run it with a Python that has sentence-transformers."""

import json
from pathlib import Path

import sentence_transformers
from huggingface_hub import snapshot_download

# The prefix is the one that each model's page asks for.
MODELS = {
    "intfloat/e5-small-v2": "query: ",
    "sentence-transformers/all-MiniLM-L6-v2": "",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "",
}
TEXTS = [
    "A small marvel.",
    "Ça coûte 3,50 € 🙂 WOW!!",
    "送餐太慢，菜凉了",
    " Фильм\tскучный\n",
    "The plot wanders, but I didn't mind. " * 9,
]

if __name__ == "__main__":
    models = {}
    for name, prefix in MODELS.items():
        model = sentence_transformers.SentenceTransformer(name, device="cpu")
        vectors = model.encode(TEXTS, prompt=prefix)
        models[name] = {
            "revision": Path(snapshot_download(name, allow_patterns="config.json")).name,
            "most_tokens": model.max_seq_length,
            "vectors": [" ".join(f"{x:.4g}" for x in vector) for vector in vectors],
        }
    made = {"version": sentence_transformers.__version__, "texts": TEXTS, "models": models}
    Path(__file__).with_name("references.json").write_text(json.dumps(made, indent=1) + "\n")
