"""Embeddings from an ONNX model in this process."""

import os
import subprocess
import sys

import httpx
import pytest

from agents_app.engine.config import ConfigError
from agents_app.engine.knowledge.embeddings import local, model_files
from agents_app.engine.knowledge.embeddings.embedder import EmbeddingsUnavailable
from tests.support.embeddings import index_of
from tests.support.server import until
from tests.support.tiny_model import write_model

pytestmark = pytest.mark.usefixtures("cache")

CLS = {"1_Pooling/config.json": {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}}
HALF = 0.5**0.5


def setting(name="model", **more):
    return {"provider": "local", "name": name, **more}


@pytest.mark.parametrize(
    ("files", "more", "cosines"),
    [
        ({}, {}, [HALF, HALF]),
        (CLS, {}, [1, 0]),
        (CLS, {"pooling": "lasttoken"}, [0, 1]),
        ({"1_Pooling/config.json": {"pooling_mode": "cls"}}, {}, [1, 0]),
        ({"sentence_bert_config.json": {"max_seq_length": 1}}, {}, [1, 0]),
        ({"tokenizer_config.json": {"model_max_length": 10**30}}, {}, [HALF, HALF]),
        ({}, {"query_prefix": "query ", "passage_prefix": "passage "}, [6**-0.5] * 2),
    ],
)
async def test_the_models_files_and_the_setting_decide_the_vectors(tmp_path, files, more, cosines):
    write_model(tmp_path / "model", files)
    index = index_of(["card loan", "loan card"], setting(**more), tmp_path)
    assert list(await index.similarities("card")) == pytest.approx(cosines)


async def test_a_model_is_loaded_once_and_takes_any_text(tmp_path):
    folder = write_model(tmp_path / "model")
    index_of(["fee"], setting(), tmp_path)
    (folder / "model.onnx").write_bytes(b"It is not read again.")
    index = index_of(["card " * 5000, "\ud83d \x00 loan"], setting(str(folder)))
    assert (await index.similarities("loan \ud83d")).argmax() == 1


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("model.onnx", "version https://git-lfs.example/spec/v1", "cannot be run"),
        ("tokenizer.json", "{", "cannot be run"),
        ("config.json", "[", "config.json is not a JSON object"),
    ],
)
def test_a_broken_file_is_an_outage_until_it_is_replaced(tmp_path, file, text, cause):
    (write_model(tmp_path / "model") / file).write_text(text)
    index = index_of(["loan fee"], setting(), tmp_path)
    assert cause in index.take_alert()
    write_model(tmp_path / "model", {"config.json": {}})
    until(lambda: not index.fault)


@pytest.mark.parametrize(
    ("name", "cause"), [("empty", "It needs tokenizer.json"), ("./models/gone", "neither a folder nor")]
)
def test_a_folder_that_is_not_a_model_is_a_config_error(tmp_path, name, cause):
    (tmp_path / "empty").mkdir()
    with pytest.raises(ConfigError, match=cause):
        index_of([], setting(name), tmp_path)


def test_the_runtime_is_imported_with_its_telemetry_off(tmp_path):
    script = (
        "import os, pathlib, sys\n"
        "def watch(event, arguments):\n"
        "    if event == 'import' and arguments[0] == 'onnxruntime':\n"
        "        print(os.environ['ORT_DISABLE_TELEMETRY'])\n"
        "sys.addaudithook(watch)\n"
        f"from {local.__name__} import _load\n"
        "_load(pathlib.Path(sys.argv[1]))\n"
        "print('huggingface_hub' in sys.modules)\n"
    )
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-c", script, write_model(tmp_path / "model")]
    assert subprocess.check_output(command, env=env, text=True).split() == ["1", "False"]


@pytest.fixture(params=["hub", "mirror"])
def hub(monkeypatch, tmp_path, request):
    """In place of the hub's client. It has the files in `folder`, and cannot reach those in `failing`."""
    model_files.cached("fictional/model")  # This imports the client as the product does.
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    class Hub:
        folder, failing, asked = write_model(tmp_path / "hub", CLS), set(), []

    def download(name, file):
        Hub.asked.append(file)
        if file in Hub.failing:
            raise LocalEntryNotFoundError("No connection to http://user:secret@proxy.example")
        if not (Hub.folder / file).exists():
            if request.param == "hub":
                raise EntryNotFoundError(file)
            answer = httpx.HTTPStatusError("Not Found", request=None, response=httpx.Response(404))
            raise LocalEntryNotFoundError("Check your connection") from answer
        (copy := tmp_path / "downloads" / file).parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes((Hub.folder / file).read_bytes())

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr(
        "huggingface_hub.try_to_load_from_cache", lambda _, file: f"{tmp_path}/downloads/{file}"
    )
    return Hub


def test_an_interrupted_download_is_finished_and_a_finished_one_needs_no_network(hub):
    hub.failing = {"1_Pooling/config.json"}
    with pytest.raises(
        EmbeddingsUnavailable, match=r"downloaded \(LocalEntryNotFoundError\)\. Check its name"
    ):
        model_files.download("fictional/model")
    hub.failing = set()
    assert model_files.pooling(folder := model_files.download("fictional/model")) == "cls"
    assert all(file.endswith((".json", ".onnx", ".onnx_data")) for file in hub.asked)
    hub.asked.clear()
    assert (model_files.download("fictional/model"), hub.asked) == (folder, [])


def test_a_model_on_the_hub_that_has_no_onnx_file_is_named_as_such(hub):
    (hub.folder / "model.onnx").unlink()
    with pytest.raises(EmbeddingsUnavailable, match="is not an ONNX model"):
        model_files.download("fictional/model")
