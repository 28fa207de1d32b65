import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import huggingface_hub
import numpy as np
import pytest

from oqa.kbs.errors import OqaError
from oqa.similarity.encoder import NETWORK_FILE, TOKENIZER_FILE, Encoder

TEXTS = ["price", "where was _ born", "", "東京 🙂", "very " * 2000, "how much does it cost"]


@pytest.fixture(scope="module")
def encoder():
    return Encoder()


def test_vectors_are_unit_and_carry_meaning(encoder):
    vectors = encoder.encode(TEXTS)
    assert vectors.dtype == np.float32
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert (vectors[1:] @ vectors[0]).argmax() == 4
    assert encoder.encode([]).shape == (0, 384)


def test_a_vector_depends_on_neither_its_batch_nor_other_threads(encoder):
    with ThreadPoolExecutor(4) as pool:
        alone = np.vstack(list(pool.map(lambda text: encoder.encode([text]), TEXTS * 2)))
    assert np.array_equal(alone, encoder.encode(TEXTS * 2))


def test_a_named_folder_may_be_flat_and_wins_over_the_variable(encoder, tmp_path, monkeypatch):
    for name in (NETWORK_FILE, TOKENIZER_FILE):
        (tmp_path / name.split("/")[-1]).symlink_to(encoder.folder / name)
    monkeypatch.setenv("OQA_ENCODER", str(tmp_path / "elsewhere"))
    assert np.array_equal(Encoder(tmp_path).encode(["price"]), encoder.encode(["price"]))
    with pytest.raises(OqaError, match=r"elsewhere.tokenizer\.json is missing.*--encoder"):
        Encoder()


@pytest.mark.parametrize("damaged", [NETWORK_FILE, TOKENIZER_FILE])
def test_a_file_cut_short_is_named(encoder, tmp_path, damaged):
    (tmp_path / "onnx").mkdir()
    for name in (NETWORK_FILE, TOKENIZER_FILE):
        (tmp_path / name).write_bytes((encoder.folder / name).read_bytes()[: 1000 if name == damaged else None])
    with pytest.raises(OqaError, match=rf"{re.escape(damaged)} is damaged.*--encoder"):
        Encoder(tmp_path)


def test_a_failed_download_names_the_file_and_the_option(tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("OQA_ENCODER", raising=False)
    with pytest.raises(OqaError, match=r"Cannot download tokenizer\.json.*--encoder"):
        Encoder()


def test_first_question_downloads_encoder_and_later_ones_are_offline(oqa, tmp_path):
    (tmp_path / "facts.tsv").write_text("arg1\trel\targ2\nKenya\tcapital\tNairobi\n")
    oqa("load", "facts.tsv")
    oqa.env.pop("OQA_ENCODER", None)
    oqa.env |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HF_HOME": str(tmp_path / "hub")}
    question, offline = "What is the capital of Kenya?", {"HF_HUB_OFFLINE": "1"}
    assert "go online" in oqa("ask", question, env=offline, status=2).stderr
    assert "No example questions" in oqa("describe", env=offline).stdout
    assert oqa.json("ask", question)["rows"] == [["Nairobi"]]
    assert (tmp_path / "cache/oqa/encoder" / NETWORK_FILE).is_file()
    assert oqa.json("ask", question, env=offline)["rows"] == [["Nairobi"]]


def test_later_runs_import_neither_the_hub_client_nor_heavy_libraries(encoder):
    script = (
        "import sys; from oqa.similarity import encoder, scorer;"
        "scorer.Similarity(encoder.Encoder()).affinity(['tall'], ['zzyzx']); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "onnxruntime" in modules
    assert not {"huggingface_hub", "scipy", "spacy", "polars", "pyarrow"} & set(modules)


def test_zeroed_weights_fail_the_checksum(encoder, tmp_path):
    content = bytearray((encoder.folder / NETWORK_FILE).read_bytes())
    content[2_000_000:7_000_000] = bytes(5_000_000)
    (tmp_path / "model_quantized.onnx").write_bytes(content)
    (tmp_path / TOKENIZER_FILE).symlink_to(encoder.folder / TOKENIZER_FILE)
    with pytest.raises(OqaError, match=r"model_quantized\.onnx is damaged.*checksum.*delete it"):
        Encoder(tmp_path)
