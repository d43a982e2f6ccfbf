"""Fails unless at least half of the public items in the rendered rustdoc have an example.

usage: count_examples.py DOC_DIRECTORY

An item is a type, a trait, a function, an inherent method or a trait's own method.
"""

import re
import sys
from pathlib import Path

ITEM_KINDS = ("struct", "enum", "trait", "fn", "type", "derive")
EXAMPLE_CLASS = "rust-example-rendered"
# These sections list the impls of traits, which are documented elsewhere.
FOREIGN_SECTIONS = re.compile(
    r'<h2 id="(?:trait-implementations|synthetic-implementations|deref-methods'
    r"|blanket-implementations|implementors|foreign-impls|aliased-type)"
)
METHOD_START = re.compile(r'<section id="(?:ty)?method\.(\w+)')


def find_examples(page: Path) -> dict[str, bool]:
    """Returns, for the page's item and each of its methods, whether it has an example."""
    html = page.read_text(encoding="utf-8")
    if 'http-equiv="refresh"' in html:
        return {}
    item, *methods = METHOD_START.split(FOREIGN_SECTIONS.split(html)[0])
    has_example = {str(page): EXAMPLE_CLASS in item}
    for name, documentation in zip(methods[::2], methods[1::2], strict=True):
        has_example[f"{page}#{name}"] = EXAMPLE_CLASS in documentation
    return has_example


def main() -> int:
    has_example: dict[str, bool] = {}
    for kind in ITEM_KINDS:
        for page in Path(sys.argv[1]).rglob(f"{kind}.*.html"):
            has_example |= find_examples(page)
    example_count = sum(has_example.values())
    print(f"{example_count} of {len(has_example)} public items have an example")
    return 0 if has_example and 2 * example_count >= len(has_example) else 1


if __name__ == "__main__":
    sys.exit(main())
