"""The page's types follow the structs that Python sends. `scripts/test.sh` has tsc check the page against them."""

from lsp import typescript


def test_the_page_has_the_types_of_its_documents():
    assert typescript.PAGE_TARGET.read_text() == typescript.generate_for_page(), "run: python tests/lsp/typescript.py"
