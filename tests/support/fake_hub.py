"""A hub inside the process. The real client talks to it, and keeps a real cache."""

import hashlib
import io
import json
import re
from urllib.parse import unquote, urlsplit

import requests

INFO = re.compile(r"/api/models/(?P<name>[^/]+/[^/]+)(/revision/(?P<revision>.+))?")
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

    def session(self):
        session = requests.Session()
        session.adapters.clear()
        session.mount("", self)
        return session

    def send(self, request, **options):
        if self.is_down:
            raise requests.ConnectionError("the hub is down")
        response = requests.Response()
        response.request, response.url = request, request.url
        response.status_code, headers, body = self._answer(request)
        response.headers.update(headers | {"Content-Length": str(len(body))})
        response.raw = io.BytesIO(body)
        return response

    def close(self):
        pass

    def _answer(self, request):
        path = urlsplit(request.url).path
        asked = (INFO.fullmatch(path) or FILE.fullmatch(path)).groupdict()
        name = asked["name"]
        if name not in self.revisions:
            return 401, {"X-Error-Code": "RepoNotFound"}, b""
        commit = self.revisions[name].get(unquote(asked["revision"] or "main"))
        if commit is None:
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        if "file" not in asked:
            siblings = [{"rfilename": file} for file in self.files[commit]]
            return 200, {}, json.dumps({"id": name, "sha": commit, "siblings": siblings}).encode()
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self.gated.get(name, token) != token:
            return 401, {"X-Error-Code": "GatedRepo"}, b""
        body = self.files[commit][asked["file"]]
        return 200, {"X-Repo-Commit": commit, "ETag": hashlib.sha1(body).hexdigest()}, body
