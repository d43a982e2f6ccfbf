"""Scores the `documents` corpus independently, and compares with the library's scores.

usage: score_documents.py CORPORA_DIRECTORY
"""

import importlib
import json
import math
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

MISSING = object()


def match_items(
    expected: list[Any], actual_items: list[Any]
) -> dict[int, tuple[int, int]]:
    """Returns the correct and total value counts of each matched expected item, by index."""
    if not expected or not actual_items:
        return {}
    counts = [
        [count_values(item, other) for other in actual_items] for item in expected
    ]
    unmatched_totals = [count_values(item, MISSING)[1] + 1 for item in expected]
    weights = [
        [
            correct * 10**8 + (correct == total) * 10**4 + unmatched_total - total
            if correct
            else 0
            for correct, total in row
        ]
        for row, unmatched_total in zip(counts, unmatched_totals, strict=True)
    ]
    solve = importlib.import_module("scipy.optimize").linear_sum_assignment
    assignment = zip(*solve(weights, maximize=True), strict=True)
    return {
        row: counts[row][column] for row, column in assignment if weights[row][column]
    }


def count_values(expected: Any, actual: Any) -> tuple[int, int]:
    if isinstance(expected, list):
        actual_items = actual if isinstance(actual, list) else []
        matches = match_items(expected, actual_items)
        is_same = actual_items is actual and len(matches) == len(expected) == len(
            actual_items
        )
        parts = [(int(is_same), 1 + len(actual_items) - len(matches))]
        parts += [
            matches.get(row) or count_values(item, MISSING)
            for row, item in enumerate(expected)
        ]
    elif isinstance(expected, dict) and expected:
        parts = [
            count_values(value, get_member(actual, key))
            for key, value in expected.items()
        ]
    elif isinstance(expected, dict):
        parts = [(int(isinstance(actual, dict)), 1)]
    else:
        parts = [(int(expected == actual), 1)]
    return sum(correct for correct, _ in parts), sum(total for _, total in parts)


def get_member(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else MISSING


def add_array_scores(
    expected: Any, actual: Any, path: str, lists: dict[str, list[int]]
) -> None:
    if isinstance(expected, dict):
        for key, value in expected.items():
            add_array_scores(
                value, get_member(actual, key), f"{path}.{key}".lstrip("."), lists
            )
    elif isinstance(expected, list):
        actual_items = actual if isinstance(actual, list) else []
        exact_count = sum(
            correct == total
            for correct, total in match_items(expected, actual_items).values()
        )
        for index, number in enumerate([exact_count, len(expected), len(actual_items)]):
            lists[path][index] += number


def remove_optional_nulls(value: Any, schema: Any) -> Any:
    """Removes null optional keys. An undeclared key raises KeyError."""
    if isinstance(value, list):
        return [remove_optional_nulls(item, schema.get("items", {})) for item in value]
    if not isinstance(value, dict) or "properties" not in schema:
        return value
    declared, required = schema["properties"], schema.get("required", [])
    return {
        key: remove_optional_nulls(inner, declared[key])
        for key, inner in value.items()
        if inner is not None or key in required or key not in declared
    }


def parse_output(row: Any, model: str) -> Any:
    validator = importlib.import_module("jsonschema").Draft202012Validator
    try:
        value = remove_optional_nulls(row["answers"][model], row["schema"])
    except KeyError:
        return MISSING
    return value if validator(row["schema"]).is_valid(value) else MISSING


def main() -> int:
    directory = Path(sys.argv[1])
    with open(directory / "documents.jsonl", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    library_scores = json.loads(
        (directory / "document-scores.json").read_text(encoding="utf-8")
    )
    differences = []
    for model in rows[0]["answers"]:
        scores = []
        lists: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
        for row in rows:
            actual = parse_output(row, model)
            scores.append(list(count_values(row["gold"], actual)))
            add_array_scores(row["gold"], actual, "", lists)
        accuracy = sum(correct / total for correct, total in scores) / len(rows)
        print(
            f"{model}: {accuracy:.4f}, library {library_scores[model]['accuracy']:.4f}"
        )
        score_pairs = zip(scores, library_scores[model]["tallies"], strict=True)
        differences += [
            f"{model}, page {index}: {score}, library {other}"
            for index, (score, other) in enumerate(score_pairs)
            if score != other
        ]
        if lists != library_scores[model]["lists"]:
            differences.append(f"{model}: the array scores differ")
        if not math.isclose(accuracy, library_scores[model]["accuracy"]):
            differences.append(f"{model}: the accuracy differs")
    print(*differences, sep="\n")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
