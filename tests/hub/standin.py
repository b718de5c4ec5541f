"""A local stand-in for the Hugging Face Hub: as much of its protocol as downloads and uploads use."""

import base64
import hashlib
import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "stand-in-token"
LARGE = (".safetensors", ".bin", ".onnx", ".pth")  # the Hub names these by their SHA-256


@dataclass
class Repo:
    commits: dict = field(default_factory=dict)
    refs: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)
    gated: bool = False

    def at(self, revision="main"):
        return self.commits.get(self.refs.get(revision, revision))

    def commit(self, files, ref="main", sha=None):
        sha = sha or hashlib.sha1(repr((len(self.commits), files)).encode()).hexdigest()
        self.commits[sha], self.refs[ref] = dict(files), sha
        return sha


class Hub(ThreadingHTTPServer):
    """`repos` is keyed "owner/name" for models and "spaces/owner/name" for Spaces."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.requests = {}, []
        self.fault = None  # how large files are spoiled on their way: "cut", "flipped", "slow" or "huge"
        self.busy = 0  # how many requests to turn away first
        self.status = None  # the answer to every request
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def put(self, name, files, **where):
        if not isinstance(files, dict):
            files = {path.name: path.read_bytes() for path in files.iterdir()}
        return self.repos.setdefault(name, Repo()).commit(files, **where)

    def downloads(self):
        return [path.rpartition("/")[2] for verb, path in self.requests if verb == "GET" and "/resolve/" in path]

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def answer(self, status, body=b"", length=None, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": length or len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def route(self):
        path = urlsplit(self.path).path
        self.server.requests.append((self.command, path))
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.signed_in = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        if path == "/api/validate-yaml":
            known = b"license: not-a-licence" not in self.body
            self.answer(200 if known else 400, {"errors": [] if known else [{"message": "license is not known"}]})
        elif self.server.busy:
            self.server.busy -= 1
            self.answer(429, {"error": "Too many requests"})
        elif self.server.status:
            self.answer(self.server.status, {"error": "Not today"})
        elif self.command in ("POST", "PUT") and not self.signed_in:
            self.answer(401, {"error": "Invalid username or password."})
        elif path == "/api/repos/create":
            self.create(json.loads(self.body))
        elif found := re.fullmatch(r"/api/(?:models/|(spaces/))([^/]+/[^/]+)/?(\w*).*", path):
            name = (found[1] or "") + found[2]
            if repo := self.repo(name):
                self.api(name, repo, found[3])
        elif found := re.fullmatch(r"/(.+?)/resolve/([^/]+)/(.+)", path):
            if repo := self.repo(found[1]):
                self.resolve(repo, unquote(found[2]), unquote(found[3]))
        else:
            self.answer(404)

    do_GET = do_HEAD = do_POST = do_PUT = route

    def repo(self, name):
        repo = self.server.repos.get(name)
        if repo is None or (repo.settings.get("visibility") == "private" and not self.signed_in):
            return self.answer(401, X_Error_Code="RepoNotFound")
        if repo.gated and not self.signed_in:
            return self.answer(403, X_Error_Code="GatedRepo")
        return repo

    def resolve(self, repo, revision, filename):
        if (files := repo.at(revision)) is None:
            return self.answer(404, X_Error_Code="RevisionNotFound")
        commit = repo.refs.get(revision, revision)
        if filename not in files:
            return self.answer(404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)
        data, large = files[filename], filename.endswith(LARGE)
        etag, length = (hashlib.sha256 if large else hashlib.sha1)(data).hexdigest(), len(data)
        fault = self.server.fault if large else None
        if fault == "huge":
            length = 10**10
        elif fault == "cut":
            data = data[: length // 2]
        elif fault == "flipped":
            data = data[:-1] + bytes([data[-1] ^ 1])
        elif fault == "slow":
            time.sleep(0.2)
        return self.answer(200, data, length, ETag=f'"{etag}"', X_Repo_Commit=commit)

    def create(self, request):
        name = f"{'spaces/' if request.get('type') == 'space' else ''}{request['organization']}/{request['name']}"
        if name in self.server.repos:
            return self.answer(409, {"error": "You already created this repo", "url": f"{self.server.url}/{name}"})
        self.server.put(name, {".gitattributes": b""})
        self.server.repos[name].settings = request
        return self.answer(200, {"url": f"{self.server.url}/{name}"})

    def api(self, name, repo, action):
        if action == "preupload":
            files = json.loads(self.body)["files"]
            self.answer(200, {"files": [{**file, "uploadMode": "regular", "shouldIgnore": False} for file in files]})
        elif action == "commit":
            files = dict(repo.at())
            for line in map(json.loads, self.body.splitlines()):
                if line["key"] == "file":
                    files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
                elif line["key"] == "deletedFile":
                    del files[line["value"]["path"]]
            sha = repo.commit(files)
            self.answer(200, {"commitUrl": f"{self.server.url}/{name}/commit/{sha}", "commitOid": sha})
        elif action == "tree":
            self.answer(200, [{"type": "file", "path": path, "size": 0, "oid": "0"} for path in repo.at()])
        elif action == "hardware":
            repo.settings["hardware"] = json.loads(self.body)["flavor"]
            self.answer(200, {"stage": "BUILDING", "hardware": {}})
        elif action == "variables":
            repo.settings.setdefault("variables", []).append(json.loads(self.body))
            self.answer(200, {})
        elif action == "settings":
            repo.settings.update(json.loads(self.body))
            self.answer(200, {})
        else:
            self.answer(200, {"id": name, "sha": repo.refs["main"]})
