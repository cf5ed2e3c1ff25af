"""SetFit (Tunstall et al., 2022). It is a script, since the peer's Python may lack imdb_jax."""

import csv
import gzip
import json
import sys
import tempfile
import time


def columns(path: str) -> tuple[list[str], list[str]]:
    opener = gzip.open if path.endswith(".gz") else open
    with opener(path, "rt", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return [row["text"] for row in rows], [row["label"] for row in rows]


def main(name: str, iterations: str, train: str, test: str) -> None:
    """Each iteration makes two pairs of each row. All else is as the library has it."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    (texts, labels), (new_texts, new_labels) = columns(train), columns(test)
    rows = Dataset.from_dict({"text": texts, "label": labels})
    started = time.perf_counter()
    model = SetFitModel.from_pretrained(name, device="cpu")
    with tempfile.TemporaryDirectory() as folder:
        settings = TrainingArguments(
            folder, num_iterations=int(iterations), save_strategy="no", report_to="none"
        )
        Trainer(model, settings, train_dataset=rows).train()
    fitted = time.perf_counter()
    said = model.predict(new_texts)
    right = sum(str(one) == label for one, label in zip(said, new_labels, strict=True))
    result = {
        "accuracy": 100 * right / len(new_labels),
        "fit s": fitted - started,
        "predict s": time.perf_counter() - fitted,
    }
    sys.stdout.write(f"\n{json.dumps(result)}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
