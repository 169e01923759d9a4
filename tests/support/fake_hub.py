"""A hub inside the process. The real client talks to it, and keeps a real cache."""

import hashlib
import io
import json
import re
import sys
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

import huggingface_hub
import requests
from huggingface_hub.errors import HTTPError

INFO = re.compile(r"/api/models/(?P<name>[^/]+/[^/]+)(/(?P<view>revision|tree)/(?P<revision>.+))?")
FILE = re.compile(r"/(?P<name>[^/]+/[^/]+)/resolve/(?P<revision>[^/]+)/(?P<file>.+)")


class FakeHub(requests.adapters.BaseAdapter):
    def __init__(self):
        self.revisions = {}  # by repository: the commit of each branch, tag and commit
        self.files = {}  # by commit
        self.gated = {}  # by repository: the token that opens it
        self.is_down = False

    def push(self, name, folder, branch="main"):
        commit = hashlib.sha1(str(len(self.files)).encode()).hexdigest()
        self.files[commit] = {path.name: path.read_bytes() for path in folder.iterdir()}
        self.revisions.setdefault(name, {}).update({branch: commit, commit: commit})
        return commit

    @contextmanager
    def serving(self):
        """The client uses requests beside transformers 4, and httpx beside 5."""
        if hasattr(huggingface_hub, "configure_http_backend"):
            huggingface_hub.configure_http_backend(self._session)
            yield self
            huggingface_hub.configure_http_backend()
        else:
            huggingface_hub.set_client_factory(self._client)
            yield self
            huggingface_hub.set_client_factory(huggingface_hub.utils._http.default_client_factory)

    def _session(self):
        session = requests.Session()
        session.adapters.clear()
        session.mount("", self)
        return session

    def _client(self):
        httpx = sys.modules[HTTPError.__module__.partition(".")[0]]

        def send(request):
            status, headers, body = self._answer(request, httpx.ConnectError)
            return httpx.Response(status, headers=headers, content=body)

        return httpx.Client(transport=httpx.MockTransport(send))

    def send(self, request, **options):
        response = requests.Response()
        response.request, response.url = request, request.url
        response.status_code, headers, body = self._answer(request, requests.ConnectionError)
        response.headers.update(headers | {"Content-Length": str(len(body))})
        response.raw = io.BytesIO(body)
        return response

    def close(self):
        pass

    def _answer(self, request, connection_error):
        if self.is_down:
            raise connection_error("the hub is down")
        path = urlsplit(str(request.url)).path
        if not (match := INFO.fullmatch(path) or FILE.fullmatch(path)):
            return 404, {}, b""
        asked = match.groupdict()
        name = asked["name"]
        if name not in self.revisions:
            return 401, {"X-Error-Code": "RepoNotFound"}, b""
        commit = self.revisions[name].get(unquote(asked["revision"] or "main"))
        if commit is None:
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        files = self.files[commit]
        hashes = {file: hashlib.sha1(body).hexdigest() for file, body in files.items()}
        if asked.get("view") == "tree":
            tree = [
                {"type": "file", "path": f, "size": len(files[f]), "oid": hashes[f]} for f in files
            ]
            return 200, {}, json.dumps(tree).encode()
        if "file" not in asked:
            siblings = [{"rfilename": file} for file in files]
            return 200, {}, json.dumps({"id": name, "sha": commit, "siblings": siblings}).encode()
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self.gated.get(name, token) != token:
            return 401, {"X-Error-Code": "GatedRepo"}, b""
        return 200, {"X-Repo-Commit": commit, "ETag": hashes[asked["file"]]}, files[asked["file"]]
