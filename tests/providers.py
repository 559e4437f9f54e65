"""A stand-in for the model providers, which the real SDKs talk to on loopback."""

import json
import re
import threading

from loopback import Answer, Server


class Provider(Server):
    def __init__(self):
        super().__init__()
        self.files, self.uploads, self.questions = {}, [], []
        self.reply = lambda evidence: {"answer": "It is about tides.", "findings": []}
        """Given the document in the prompt, what the model writes."""
        self.status, self.usage = 200, True
        self.stall = None
        """A part of a path. That request is taken in, and never answered."""
        self.released = threading.Event()

    def close(self):
        self.released.set()
        super().close()

    def answer(self, request):
        answer = self._answer(request)
        if self.stall and self.stall in request.path and request.method == "POST":
            self.released.wait()
        return answer

    def _answer(self, request):
        path = request.path
        if request.method == "DELETE":
            name = path.rpartition("/")[2]
            return (
                Answer({"id": name, "deleted": True})
                if self.files.pop(name, None)
                else Answer({"error": {"code": 404}}, 404)
            )
        if path == "/upload/v1/files":
            name = json.loads(request.body)["file"]["name"].removeprefix("files/")
            return Answer({}, headers={"x-goog-upload-url": f"{self.url}/chunks/{name}"})
        if path.startswith("/chunks/"):
            name = self._keep(path.rpartition("/")[2], "clip", request.body)
            return Answer(
                {"file": {"name": f"files/{name}", "state": "PROCESSING"}}, headers={"x-goog-upload-status": "final"}
            )
        if path.startswith("/v1/files/"):
            return Answer({"name": path.removeprefix("/v1/"), "state": "ACTIVE", "uri": self.url + path})
        if path == "/v1/files" and request.method == "POST":
            assert b'name="purpose"\r\n\r\nstorage' in request.body
            part = re.search(rb'filename="(.*?)".*?\r\n\r\n(.*)\r\n--[0-9a-f]+--', request.body, re.DOTALL)
            return Answer({"id": self._keep(f"file-{len(self.uploads)}", part[1].decode(), part[2])})
        if path == "/v1/files":
            return Answer({"data": [{"id": name, "filename": filename} for name, filename in self.files.items()]})
        return self._infer(request)

    def _keep(self, name, filename, content):
        self.files[name] = filename
        self.uploads.append(content)
        return name

    def _infer(self, request):
        asked = json.loads(request.body)
        self.questions.append(asked)
        if self.status != 200:
            return Answer({"error": {"message": f"refused with {request.headers}"}}, self.status)
        written = self.reply(json.loads(parts_of(asked)[-1]["text"]))
        text = written if isinstance(written, str) else f"```json\n{json.dumps(written)}\n```"
        if request.path.endswith("/interactions"):
            usage = {"usage": {"total_input_tokens": 100, "total_output_tokens": 15, "total_thought_tokens": 5}}
            step = {"type": "model_output", "content": [{"type": "text", "text": text}]}
            return Answer({"id": "one", "status": "completed", "steps": [step]} | (usage if self.usage else {}))
        usage = {"usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}}
        return Answer(
            {"choices": [{"message": {"role": "assistant", "content": text}}]} | (usage if self.usage else {})
        )


def parts_of(asked):
    if "messages" in asked:
        return asked["messages"][-1]["content"]
    return asked["input"][-1].get("content", asked["input"])
