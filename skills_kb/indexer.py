"""The process that owns the Chroma index and the embedder.

Requests and replies are lines of JSON. One with `texts` gets their vectors; for any other, it embeds what
Chroma lacks and saves the skills nearest to each query. It exits when its standard input closes, so it never
outlives the run that started it.
"""

from __future__ import annotations

import json
import os
import shutil
import threading
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from filelock import FileLock

from skills_kb.files import write_text
from skills_kb.storage import fingerprint

BATCH = 64
CHUNK = 2000
LIBRARIES_KEPT = 24
writing = threading.Lock()


class EmbedderError(RuntimeError):
    pass


class Embedder:
    def __init__(self, name: str) -> None:
        self.name = name

    @cached_property
    def model(self) -> Any:
        if not Path(self.name).is_dir():
            from huggingface_hub import hf_hub_download, try_to_load_from_cache

            # Offline, fail here, before seconds go on importing torch.
            if not isinstance(try_to_load_from_cache(self.name, "config.json"), str):
                hf_hub_download(self.name, "config.json")
        from sentence_transformers import SentenceTransformer

        try:
            return SentenceTransformer(self.name, device="cpu", local_files_only=True)
        except Exception:  # An absent or half-downloaded model fails in many ways.
            return SentenceTransformer(self.name, device="cpu")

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


def store(collection: Any, entries: dict[str, dict[str, Any]], embedder: Embedder) -> int:
    """Embed the entries that the collection lacks, a batch at a time so that an interruption loses little."""
    known = {key for ids in pieces(list(entries), CHUNK) for key in collection.get(ids, include=[])["ids"]}
    missing = sorted((key for key in entries if key not in known), key=lambda key: len(entries[key]["text"]))
    for ids in pieces(missing, BATCH):
        vectors = embedder.vectors([entries[key]["text"] for key in ids])
        with writing:
            collection.upsert(ids, vectors, [entries[key].get("metadata") for key in ids])
    return len(missing)


def mark_current(collection: Any, keys: set[str]) -> None:
    """Mark one library's entries in the collection that all libraries share.

    Naming them in each query would do too, but beside a `where` clause that takes Chroma seconds.
    """
    marked = collection.get(where={"current": True}, include=[])["ids"]
    for ids in pieces(sorted(keys.symmetric_difference(marked)), CHUNK):
        with writing:
            collection.update(ids, metadatas=[{"current": key in keys} for key in ids])


def answer(request: dict[str, Any], embedder: Embedder) -> int:
    """Save the skills nearest to each query under each of its filters; return how many were embedded."""
    asked = {fingerprint(query["text"]): query for query in request["queries"]}
    entries = {fingerprint(json.dumps(entry)): entry for entry in request["skills"]}
    import chromadb

    with writing:
        settings = chromadb.Settings(anonymized_telemetry=False)
        client = chromadb.PersistentClient(str(Path(request["folder"], "chroma")), settings)
    try:
        with writing:
            cosine: Any = {"hnsw": {"space": "cosine"}}
            skills, queries = (
                client.get_or_create_collection(name, configuration=cosine, embedding_function=None)
                for name in ("skills", "queries")
            )
        store(queries, asked, embedder)
        embedded = store(skills, entries, embedder)
        mark_current(skills, set(entries))
        stored = queries.get(list(asked), include=["embeddings"])
        vectors = dict(zip(stored["ids"], stored["embeddings"], strict=True))
        batches = defaultdict(list)  # Queries that share a filter are asked together.
        for key, query in asked.items():
            for where in query["filters"]:
                batches[json.dumps(where)].append(key)
        nearest: dict[str, dict[str, float]] = defaultdict(dict)
        for where, keys in batches.items():
            found = skills.query(
                [vectors[key] for key in keys],
                where={"$and": [{"current": True}, json.loads(where)]},
                n_results=request["nearest"],
                include=["distances"],
            )
            for key, ids, distances in zip(keys, found["ids"], found["distances"], strict=True):
                for skill, distance in zip(ids, distances, strict=True):
                    # Rounded, since the last digits of an embedding depend on the batch that it was in.
                    nearest[key][entries[skill]["name"]] = round(1 - distance, 3)
        for key, query in asked.items():
            write_text(Path(query["path"]), json.dumps(nearest[key]))
        return embedded
    finally:
        with writing:
            client.close()


def serve(request: dict[str, Any]) -> int:
    folder, embedder = Path(request["folder"]), Embedder(request["embedder"])
    # Chroma's embedded client is not safe across processes, so they take turns.
    with FileLock(folder / "lock"):
        saved = sorted(folder.glob("answers/*"), key=lambda path: path.stat().st_mtime)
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


def listen(requests: SimpleQueue[bytes]) -> None:
    # Not sys.stdin, whose lock this thread would hold against any library that forks.
    for line in os.fdopen(0, "rb"):
        requests.put(line)
    with writing:
        os._exit(0)  # Unloading torch takes a second that the parent would wait for.


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What the libraries print must not pass for a reply.
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=listen, args=(requests,), daemon=True).start()
    embedder = cache(Embedder)
    reply: dict[str, Any]
    for request in map(json.loads, iter(requests.get, None)):
        try:
            if "texts" in request:
                reply = {"vectors": embedder(request["embedder"]).encode(request["texts"]).tolist()}
            else:
                reply = {"embedded": serve(request)}
        except EmbedderError as error:
            reply = {"error": str(error)}
        except Exception as error:
            reply = {"error": f"the skill index failed ({type(error).__name__}: {error})"}
        print(json.dumps(reply), file=replies, flush=True)
