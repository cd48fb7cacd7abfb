import json
import shutil
import sqlite3
from contextlib import closing
from hashlib import sha256
from importlib import import_module
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fastcert import Encoder
from fastcert.ensemble.encoders import as_encoder
from tests.encoders import (
    SIZES,
    images,
    processor,
    save_model,
    texts,
    tiny_image_encoder,
    tiny_text_encoder,
    tokenizer,
)

torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
cache, hub, networks = (
    import_module(f"fastcert.ensemble.encoders.{n}") for n in ("cache", "hub", "networks")
)
TEXTS, IMAGES = texts(60)[0], images(24)[0]
BERT = {**SIZES, "vocab_size": 57}
VIT = {**SIZES, "image_size": 16, "patch_size": 8}


@pytest.fixture(scope="module")
def text_model(tmp_path_factory):
    return tiny_text_encoder(tmp_path_factory.mktemp("text"))


@pytest.fixture(scope="module")
def image_model(tmp_path_factory):
    return tiny_image_encoder(tmp_path_factory.mktemp("image"))


@pytest.fixture(params=["text", "image"])
def case(request):
    return Encoder(request.getfixturevalue(f"{request.param}_model")), {"text": TEXTS, "image": IMAGES}[
        request.param
    ]


@pytest.fixture
def folder(text_model, tmp_path):
    """A model that a test may alter."""
    return Path(shutil.copytree(text_model, tmp_path / "model"))


@pytest.fixture(autouse=True)
def _no_cache(monkeypatch):
    monkeypatch.setenv("FASTCERT_CACHE", "")


@pytest.fixture
def prepared(monkeypatch, tmp_path):
    """Turns the cache on, and lists the rows that are encoded afresh."""
    monkeypatch.setenv("FASTCERT_CACHE", str(tmp_path / "cache"))
    seen = []
    for kind in (networks.TextNetwork, networks.ImageNetwork):

        def prepare(self, row, digest, prepare=kind.prepare):
            seen.extend([row] * bool(digest))
            return prepare(self, row, digest)

        monkeypatch.setattr(kind, "prepare", prepare)
    return seen


def unit(vectors):
    return torch.nn.functional.normalize(vectors.flatten(1)).detach().numpy()


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


def assert_isolated(encoder, rows):
    together, before = encoder(rows), torch.get_num_threads()
    order = np.random.default_rng(0).permutation(len(rows))[: len(rows) * 2 // 3]
    for threads, chosen in [(1, order), (3, order[::-1]), *((before, [row]) for row in order[:8])]:
        torch.set_num_threads(threads)
        try:
            apart = encoder([rows[row] for row in chosen])
            assert torch.get_num_threads() == threads
        finally:
            torch.set_num_threads(before)
        assert apart.features.tobytes() == together.features[chosen].tobytes()
        assert np.array_equal(apart.keys, together.keys[chosen])


def test_no_bit_depends_on_other_rows_their_order_or_the_threads(case):
    assert_isolated(*case)


@pytest.mark.parametrize("leak", ["place", "size", "threads", "neighbours"])
def test_nor_does_it_where_the_arithmetic_would_let_it(folder, monkeypatch, leak):
    pooled = networks.TextNetwork._pooled

    def leaky(self, batch):
        vectors = pooled(self, batch)
        place, size = torch.arange(len(vectors))[:, None], len(vectors)
        leaks = {
            "place": place,
            "size": size,
            "threads": torch.get_num_threads(),
            "neighbours": vectors.sum(0),
        }
        return vectors + leaks[leak]

    monkeypatch.setattr(networks.TextNetwork, "_pooled", leaky)
    assert_isolated(Encoder(folder), TEXTS)


def test_the_cache_changes_no_bit_and_leaves_only_new_rows_to_encode(case, request):
    encoder, rows = case
    expected = encoder(rows)
    prepared = request.getfixturevalue("prepared")
    encoder(rows[3:])
    prepared.clear()
    again = encoder(rows)
    assert len(prepared) == 3
    assert again.features.tobytes() == expected.features.tobytes()
    assert np.array_equal(again.keys, expected.keys)


def test_an_interrupted_run_keeps_what_it_finished(text_model, prepared, monkeypatch):
    prepare = networks.TextNetwork.prepare

    def interrupted(self, row, digest):
        if row == TEXTS[40]:
            raise KeyboardInterrupt
        return prepare(self, row, digest)

    with monkeypatch.context() as patch:
        patch.setattr(networks.TextNetwork, "chunk", 20)
        patch.setattr(networks.TextNetwork, "prepare", interrupted)
        with pytest.raises(KeyboardInterrupt):
            Encoder(text_model)(TEXTS)
    prepared.clear()
    Encoder(text_model)(TEXTS)
    assert sorted(prepared) == sorted(TEXTS[40:])


def test_a_run_that_is_killed_has_saved_as_it_went(prepared, monkeypatch):
    monkeypatch.setattr(cache, "_SECONDS_BETWEEN_SAVES", -1)
    with cache.open_cache("model") as unfinished, cache.open_cache("model") as other:
        unfinished.put(b"row", b"key", b"features")
        assert other.get(b"row") == (b"key", b"features")


def test_a_cache_of_version_1_is_read(text_model, prepared, tmp_path):

    Encoder(text_model)(["a"])
    (path,) = (tmp_path / "cache").glob("v1-*.sqlite")
    with closing(sqlite3.connect(path)) as database, database:
        row = sha256(b"b").digest(), (7).to_bytes(8, "little"), np.arange(42, dtype="<f4").tobytes()
        database.execute("INSERT INTO rows (digest, key, features) VALUES (?, ?, ?)", row)
    encoded = Encoder(text_model)(["b"])
    assert (encoded.keys.tolist(), encoded.features.tolist()) == ([7], [list(range(42))])
    path.write_bytes(b"damaged" * 100)
    with pytest.raises(ValueError, match=r"cache of features cannot be used .*sqlite.*delete it"):
        Encoder(text_model)(["b"])


def test_a_changed_model_is_another_revision_with_its_own_cache(folder, prepared):
    pinned = msgspec.json.decode(msgspec.json.encode(as_encoder(folder)), type=Encoder)
    assert dict(pinned.provenance.facts) == {"encoder": str(folder), "encoder revision": pinned.revision}
    assert pinned.provenance.trusted == (f"the encoder {folder}",)
    before = pinned(TEXTS[:1]).features
    write(folder / "sentence_bert_config.json", {"max_seq_length": 4})
    assert not np.allclose(Encoder(folder)(TEXTS[:1]).features, before)
    with pytest.raises(ValueError, match="have changed since revision"):
        pinned(TEXTS)


def test_a_key_comes_from_the_content_and_not_from_the_model(text_model, folder):
    write(folder / "sentence_bert_config.json", {"max_seq_length": 3})
    assert np.array_equal(Encoder(folder)(TEXTS).keys, keys := Encoder(text_model)(TEXTS).keys)
    assert len(set(keys)) == len(set(TEXTS))


def test_an_image_is_one_row_as_a_path_a_picture_or_an_array(image_model, tmp_path):
    (picture := Image.fromarray(IMAGES[0])).save(tmp_path / "a.bmp")
    (tmp_path / "b.png").write_bytes(b"no image")
    rows = [
        IMAGES[0],
        picture,
        tmp_path / "a.bmp",
        str(tmp_path / "a.bmp"),
        tmp_path / "b.png",
        IMAGES[0][:1, :1],
    ]
    encoded = Encoder(image_model)(rows)
    assert len(set(encoded.keys[:4])) == len(np.unique(encoded.features[:4], axis=0)) == 1
    assert encoded.unreadable.tolist() == [False] * 4 + [True, False]
    with pytest.raises(ValueError, match=r"1 of 6 rows cannot be read \(row 4: not JPEG"):
        encoded.whole()


def test_a_file_that_is_swapped_while_it_is_read_does_not_enter_the_cache(image_model, tmp_path, monkeypatch):
    contents = []
    for pixels in IMAGES[:2]:
        Image.fromarray(pixels).save(tmp_path / "a.png")
        contents.append((tmp_path / "a.png").read_bytes())
    monkeypatch.setattr(networks, "file_bytes", lambda path: contents.pop())
    assert Encoder(image_model)([tmp_path / "a.png", IMAGES[2]]).faults == {0: "it changed while it was read"}


@pytest.mark.parametrize("size", [(1, 1), (3, 3), (1, 90), (90, 1), (3, 40), (40, 3)])
def test_a_thin_side_is_not_taken_for_the_channels(image_model, size):
    features = Encoder(image_model)([Image.new("RGB", each, "orange") for each in (size, (20, 20))]).whole()
    assert np.allclose(*features, atol=1e-5)


def test_a_mixture_of_experts_is_isolated(tmp_path):
    config = {
        **BERT,
        "hidden_size": 40,
        "intermediate_size": 64,
        "num_key_value_heads": 2,
        "num_local_experts": 4,
    }
    assert_isolated(Encoder(save_model(tmp_path, "MixtralModel", config, tokenizer())), TEXTS)


def test_any_text_is_read(text_model):
    rows = ["", None, np.nan, "a\0b", "\ud800", "[SEP] [PAD]", "word " * 20_000, 7]
    encoded = Encoder(text_model)(pd.DataFrame({"text": rows}, dtype=object))
    assert np.allclose(np.linalg.norm(encoded.whole(), axis=1), 1)
    assert len(set(encoded.keys[:3])) == 1


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        (None, lambda tokens: tokens.mean(1)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda tokens: tokens[:, 0]),
        ({"pooling_mode": "lasttoken"}, lambda tokens: tokens[:, -1]),
        ({"pooling_mode": ["max", "mean"]}, lambda tokens: torch.cat([tokens.amax(1), tokens.mean(1)], 1)),
    ],
)
def test_text_is_pooled_as_the_model_declares(folder, config, pool):
    if config:
        write(folder / "modules.json", [{"type": "sentence_transformers.models.Pooling", "path": "1"}])
        write(folder / "1/config.json", config)
    tokens = transformers.AutoModel.from_pretrained(folder)(**tokenizer()(TEXTS[0], return_tensors="pt"))[0]
    assert np.allclose(Encoder(folder)(TEXTS).features[0], unit(pool(tokens)), atol=1e-5)


def test_a_dense_layer_and_a_default_prompt_are_applied(folder, text_model):
    from safetensors.torch import save_file

    write(
        folder / "modules.json", [{"type": f"models.{kind}", "path": kind} for kind in ("Pooling", "Dense")]
    )
    write(folder / "Pooling/config.json", {"pooling_mode": "mean"})
    shape = {"in_features": 42, "out_features": 5, "bias": False}
    write(folder / "Dense/config.json", {**shape, "activation_function": "torch.nn.Identity"})
    save_file({"linear.weight": torch.eye(5, 42)}, folder / "Dense/model.safetensors")
    write(
        folder / "config_sentence_transformers.json", {"prompts": {"q": "ask "}, "default_prompt_name": "q"}
    )
    expected = unit(torch.tensor(Encoder(text_model)(["ask me"]).features[:, :5]))
    assert np.allclose(Encoder(folder)(["me"]).features, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "config", "pool"),
    [
        ("Dinov2Model", VIT, lambda model, x: model(x).pooler_output),
        ("ViTForImageClassification", VIT, lambda model, x: model.vit(x).last_hidden_state[:, 0]),
        ("ResNetModel", {"hidden_sizes": [8, 12], "depths": [1, 1]}, lambda model, x: model(x).pooler_output),
        (
            "CLIPModel",
            {"text_config": BERT, "vision_config": VIT},
            lambda m, x: m.get_image_features(x).pooler_output,
        ),
    ],
)
def test_images_are_prepared_and_pooled_as_the_model_declares(tmp_path, kind, config, pool):
    model = getattr(transformers, kind).from_pretrained(save_model(tmp_path, kind, config, processor()))
    pixels = processor()(Image.fromarray(IMAGES[0]), return_tensors="pt").pixel_values
    assert np.allclose(Encoder(tmp_path)(IMAGES[:2]).features[0], unit(pool(model, pixels)), atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("CLIPModel", {"text_config": {**BERT, "eos_token_id": 3}, "vision_config": VIT}),
        ("T5Model", {"vocab_size": 57, "d_model": 16, "d_ff": 16, "num_layers": 1}),
        ("GPT2Model", {"vocab_size": 57, "n_embd": 16, "n_head": 2, "n_layer": 1}),
        ("BertForMaskedLM", BERT),
    ],
)
def test_other_kinds_of_model_read_text(tmp_path, kind, config):
    encoder = Encoder(save_model(tmp_path, kind, config, tokenizer()), reads="text")
    assert len(np.unique(encoder(TEXTS[:5]).whole(), axis=0)) == 5


def test_a_model_that_draws_at_random_is_refused(tmp_path):
    with pytest.raises(ValueError, match="different features each time"):
        Encoder(save_model(tmp_path, "ViTMAEModel", {**VIT, "patch_size": 2}, processor()))(IMAGES)


def test_pickled_weights_are_never_loaded(folder):
    torch.save(transformers.AutoModel.from_pretrained(folder).state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(ValueError, match="pickled weights are never loaded"):
        Encoder(folder)(TEXTS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"model_type": "own", "auto_map": {"AutoConfig": "own.Own", "AutoModel": "own.Own"}},
            "code of its own",
        ),
        ({"rope_scaling": {"type": "longrope"}}, "rows could affect each other"),
        ({"num_hidden_layers": 3}, "its weights lack encoder.layer.2"),
        ({"transformers_weights": "adapter_model.bin"}, "transformers_weights is not supported"),
        ({"auto_map": {"AutoConfig": "own.Own", "AutoModel": "own.Own"}}, None),
        ({"attn_implementation": "./own", "_attn_implementation": "./own"}, None),
    ],
)
def test_a_models_own_code_is_never_run_and_no_weight_is_made_up(folder, change, message):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w').close()")
    write(folder / "config.json", json.loads((folder / "config.json").read_text()) | change)
    if message:
        with pytest.raises(ValueError, match=message):
            Encoder(folder)(TEXTS)
    else:
        assert not Encoder(folder)(TEXTS[:2]).faults
    assert not (folder / "ran").exists()


def test_the_wrong_kind_of_input_is_named(text_model, image_model, tmp_path):
    for encoder, rows, message in [
        (Encoder(text_model), IMAGES, "ndarray is not text"),
        (Encoder(image_model), TEXTS, "No such file"),
        (Encoder(text_model, reads="images"), IMAGES, "it reads text, not images"),
        (Encoder(text_model), "one text", "a list of texts or images"),
        (Encoder(text_model), np.zeros((3, 2)), "not 2 columns"),
        (Encoder(tmp_path), TEXTS, "no config.json"),
    ]:
        with pytest.raises(ValueError, match=message):
            encoder(rows)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_is_used_if_there_is_one(case):
    assert networks.load(hub.locate(case[0].model, None), None).model.device.type == "cuda"


def test_a_real_model():
    try:
        encoder = as_encoder("sentence-transformers/all-MiniLM-L6-v2")
    except ValueError as error:
        pytest.skip(f"needs the Hugging Face Hub: {error}")
    assert len(encoder.revision) == 40
    rows = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    features = encoder(rows).whole()
    # As the sentence-transformers library gives them.
    assert np.allclose(features[1:] @ features[0], [0.6660, 0.1046], atol=1e-3)
    assert_isolated(encoder, [f"{row} {number}" for row in rows for number in range(4)])
