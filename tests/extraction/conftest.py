import os
from importlib.util import find_spec

import pytest

from oqa.etl.extraction.documents import Document
from oqa.etl.extraction.sentences import extract_documents
from oqa.etl.extraction.tree import PIPELINE


@pytest.fixture(scope="session")
def pipeline():
    if find_spec(PIPELINE) is None and not os.environ.get("CI"):
        pytest.skip(f"needs spaCy's pipeline: python -m spacy download {PIPELINE}")


@pytest.fixture(scope="session")
def triples(pipeline):
    def extract(text, title=None):
        document = Document(title, list(enumerate(text.split("\n\n"), 1)))
        return {f"{found.arg1} | {found.rel} | {found.arg2}" for found in extract_documents([document])}

    return extract
