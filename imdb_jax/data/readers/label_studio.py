"""Label Studio's JSON export, where a task's label lies deep in its annotations."""

from collections.abc import Iterator

from imdb_jax.data.readers.table import Notes, cell_text

_KEPT = ("id", "data", "meta")  # The rest is bookkeeping, which could pass for a label.
_ANSWERS = ("choices", "taxonomy", "rating", "number")  # those that describe a whole text


def with_answers(record: object, notes: Notes, place: int) -> object:
    """A task, with a field `QUESTION.label` for each answer. Any other record stays as it is."""
    if not isinstance(record, dict) or "annotations" not in record:
        return record
    annotations = record["annotations"]
    if not ("id" in record and isinstance(record.get("data"), dict) and _are_its(annotations)):
        return record
    task = {key: record[key] for key in _KEPT if key in record}
    given: dict[str, set[str]] = {}
    results = [r for one in annotations if not one.get("was_cancelled") for r in one["result"]]
    for question, answer in _answers(results):
        given.setdefault(question, set()).add(answer)
    for question, answers in given.items():
        if len(answers) > 1:
            notes.add("Took no label where annotations disagree", place)
        task[f"{question}.label"] = answers.pop() if len(answers) == 1 else ""
    return task


def _are_its(annotations: object) -> bool:
    """Other tools also write `annotations`, but without a list called `result` in each."""
    return isinstance(annotations, list) and all(
        isinstance(one, dict) and isinstance(one.get("result"), list) for one in annotations
    )


def _answers(results: list[object]) -> Iterator[tuple[str, str]]:
    for result in results:
        match result:
            # With `start`, it is about a span of the text.
            case {"from_name": str(question), "value": dict(value)} if "start" not in value:
                yield from ((question, _cell(value[kind])) for kind in _ANSWERS if kind in value)


def _cell(answer: object) -> str:
    """Choices come as a list, in which a taxonomy's choice is the path to it."""
    if not isinstance(answer, list):
        return cell_text(answer)
    choices = sorted(cell_text(c[-1] if c and isinstance(c, list) else c) for c in answer)
    return cell_text(choices) if len(choices) > 1 else "".join(choices)
