"""The process that owns the Chroma index and the models.

It reads one request, embeds the texts that Chroma lacks, saves each query's similarity to every skill, and
exits. It also exits when its standard input closes, so it never outlives the run that started it.
"""

from __future__ import annotations

import json
import os
import shutil
import sys
import threading
from array import array
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock

from skills_kb.storage import fingerprint, publish

BATCH = 64
CHUNK = 2000
LIBRARIES_KEPT = 24
writing = threading.Lock()


class EmbedderError(RuntimeError):
    pass


def load(kind: str, name: str) -> Any:
    """`kind` is a class of sentence-transformers."""
    if not Path(name).is_dir():
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        # Offline, fail here, before seconds go on importing torch.
        if not isinstance(try_to_load_from_cache(name, "config.json"), str):
            hf_hub_download(name, "config.json")
    import sentence_transformers

    model = getattr(sentence_transformers, kind)
    try:
        return model(name, device="cpu", local_files_only=True)
    except Exception:  # An absent or half-downloaded model fails in many ways.
        return model(name, device="cpu")


class Embedder:
    def __init__(self, name: str) -> None:
        self.name = name

    @cached_property
    def model(self) -> Any:
        return load("SentenceTransformer", self.name)

    def vectors(self, texts: list[str]) -> list[Any]:
        """Half of a text's vector is its first line, and half its other lines, each embedded alone:
        within one long text, a short symptom would be drowned."""
        import numpy as np

        split = [text.split("\n") for text in texts]
        encoded = np.asarray(self.encode([line for lines in split for line in lines]))
        vectors = []
        for lines in np.split(encoded, np.cumsum([len(lines) for lines in split])[:-1]):
            others = lines[1:].sum(axis=0)
            vectors.append(lines[0] + others / (np.linalg.norm(others) or 1))
        return vectors

    def encode(self, texts: list[str]) -> Any:
        try:
            return self.model.encode(texts, batch_size=16, normalize_embeddings=True)
        except Exception as error:
            cause = type(error).__name__
            raise EmbedderError(
                f"the embedder {self.name} could not be downloaded or loaded ({cause})"
            ) from error


def pieces(items: list[str], size: int) -> Iterator[list[str]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def store(collection: Any, texts: list[str], embedder: Embedder) -> int:
    """Embed the texts that the collection lacks, a batch at a time so that an interruption loses little."""
    missing = {fingerprint(text): text for text in sorted(texts, key=len)}
    for ids in pieces(list(missing), CHUNK):
        for known in collection.get(ids=ids, include=[])["ids"]:
            del missing[known]
    for ids in pieces(list(missing), BATCH):
        vectors = embedder.vectors([missing[key] for key in ids])
        with writing:
            collection.upsert(ids=ids, embeddings=vectors)
    return len(missing)


def answer(request: dict[str, Any], embedder: Embedder) -> int:
    """Save the similarities asked for; return how many skills were embedded."""
    wanted = {text: Path(path) for text, path in request["queries"].items() if not Path(path).exists()}
    if not wanted:
        return 0
    import chromadb

    with writing:
        settings = chromadb.Settings(anonymized_telemetry=False)
        client = chromadb.PersistentClient(str(Path(request["folder"], "chroma")), settings)
    try:
        with writing:
            cosine: Any = {"hnsw": {"space": "cosine"}}
            skills = client.get_or_create_collection("skills", configuration=cosine, embedding_function=None)
            queries = client.get_or_create_collection(
                "queries", configuration=cosine, embedding_function=None
            )
        store(queries, list(wanted), embedder)
        embedded = store(skills, request["skills"], embedder)
        keys = [fingerprint(text) for text in request["skills"]]
        for text, path in wanted.items():
            vector = queries.get(ids=[fingerprint(text)], include=["embeddings"])["embeddings"]
            distances: dict[str, float] = {}
            # The collection is keyed by content and shared by every library, so name this one's skills.
            for ids in pieces(list(dict.fromkeys(keys)), CHUNK):
                found = skills.query(vector, ids=ids, n_results=len(ids), include=["distances"])
                distances.update(zip(found["ids"][0], found["distances"][0], strict=True))
            # Rounded, since the last digits of an embedding depend on the batch that it was in.
            publish(path, array("f", [round(1 - distances.get(key, 1), 3) for key in keys]).tobytes())
        return embedded
    finally:
        with writing:
            client.close()


def serve(request: dict[str, Any]) -> int:
    folder, embedder = Path(request["folder"]), Embedder(request["embedder"])
    # Chroma's embedded client is not safe across processes, so they take turns.
    with FileLock(folder / "lock"):
        saved = sorted(folder.glob("similarities/*"), key=lambda path: path.stat().st_mtime)
        for stale in saved[:-LIBRARIES_KEPT]:
            shutil.rmtree(stale, ignore_errors=True)
        try:
            return answer(request, embedder)
        except EmbedderError:
            raise
        except Exception:  # A damaged index is only a cache: start it afresh, once.
            from chromadb.api.client import SharedSystemClient

            SharedSystemClient.clear_system_cache()
            shutil.rmtree(folder / "chroma", ignore_errors=True)
            return answer(request, embedder)


def rerank(request: dict[str, Any], similarities: dict[str, str]) -> None:
    """Save the cross-encoder's logit for the skills that lead on similarity plus the keyword score."""
    model = load("CrossEncoder", request["model"])
    for text, (path, keywords) in request["queries"].items():
        similar = array("f", Path(similarities[text]).read_bytes())
        best = sorted(range(len(similar)), key=lambda at: -similar[at] - keywords[at])[: request["size"]]
        logits = model.predict([(text, request["skills"][at]) for at in best], activation_fn=lambda x: x)
        publish(
            Path(path), json.dumps([(at, round(float(x), 3)) for at, x in zip(best, logits, strict=True)])
        )


def exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    with writing:
        os._exit(1)


def main() -> None:
    request = json.loads(sys.stdin.readline())
    threading.Thread(target=exit_with_parent, daemon=True).start()
    reply: dict[str, Any]
    try:
        reply = {"embedded": serve(request)}
        if request["rerank"]:
            with suppress(Exception):  # The similarities still serve, and the caller sees what is missing.
                rerank(request["rerank"], request["queries"])
    except EmbedderError as error:
        reply = {"error": str(error)}
    except Exception as error:
        reply = {"error": f"the skill index failed ({type(error).__name__}: {error})"}
    print(f"\n{json.dumps(reply)}", flush=True)
    os._exit(0)  # Unloading torch takes a second that the parent would wait for.
