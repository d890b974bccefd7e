"""The client that the official conformance suite runs: it pins the server, and is then a host of the guard.

It knows no HTTP and no OAuth. When npamp asks for a login, it runs one, with curl as the browser.
"""

import itertools
import json
import os
import queue
import subprocess
import sys
import tempfile
import threading

URL = sys.argv[-1]
SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
REVISION = os.environ["MCP_CONFORMANCE_PROTOCOL_VERSION"]
ABOUT = {"name": "host", "version": "1"}
CAPABILITIES = {"elicitation": {"form": {}}, "roots": {}, "sampling": {}}
logins = iter(range(3))
ids = itertools.count(1)


def npamp(*arguments):
    run = subprocess.run(["npamp", *arguments], stderr=subprocess.PIPE, text=True, check=False)
    sys.stderr.write(run.stderr)
    return run


def login():
    next(logins)
    flags = []
    if SCENARIO == "auth/basic-cimd":
        flags = ["--client-id", "https://conformance-test.local/client-metadata.json"]
    if "client_secret" in CONTEXT:
        os.environ["SECRET"] = CONTEXT["client_secret"]
        flags = ["--client-id", CONTEXT["client_id"], "--client-secret", "SECRET"]
    npamp("mcp", "login", "--url", URL, "--timeout", "10", *flags).check_returncode()


def accept(params):
    """Fills a form in with its defaults."""
    fields = params.get("requestedSchema", {}).get("properties", {})
    return {"action": "accept", "content": {name: field.get("default", True) for name, field in fields.items()}}


class Host:
    def __init__(self):
        command = ["npamp", "mcp", "guard", "s", "--url", URL]
        self.guard = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.lines = queue.Queue()
        threading.Thread(target=lambda: [*map(self.lines.put, self.guard.stdout)], daemon=True).start()

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.guard.stdin, flush=True)

    def ask(self, method, **params):
        if REVISION >= "2026":
            said = {"protocolVersion": REVISION, "clientInfo": ABOUT, "clientCapabilities": CAPABILITIES}
            params["_meta"] = {f"io.modelcontextprotocol/{key}": value for key, value in said.items()}
        asked = next(ids)
        self.send(id=asked, method=method, params=params)
        while "method" in (message := json.loads(self.lines.get(timeout=20))) or message["id"] != asked:
            if message.get("method") == "elicitation/create":
                self.send(id=message["id"], result=accept(message["params"]))
        if "npamp mcp login" in message.get("error", {}).get("message", ""):
            login()
            return self.ask(method, **params)
        print(method, json.dumps(message)[:300], file=sys.stderr)
        return message.get("result", {})

    def call(self, name, arguments):
        result = self.ask("tools/call", name=name, arguments=arguments)
        if result.get("resultType") == "input_required":
            answers = {key: accept(asked["params"]) for key, asked in result.get("inputRequests", {}).items()}
            state = {key: result[key] for key in ["requestState"] if key in result}
            self.ask("tools/call", name="test_mrtr_unrelated", arguments={})
            self.ask("tools/call", name=name, arguments=arguments, inputResponses=answers, **state)


def calls(tools):
    if "toolCalls" in CONTEXT:
        return [(call["name"], call["arguments"]) for call in CONTEXT["toolCalls"]]
    if SCENARIO == "json-schema-2020-12-preservation":
        return [(tools[1]["name"], {"schema": tools[0]["inputSchema"]})]
    return [(tool["name"], {"a": 1, "b": 2} if tool["name"] == "add_numbers" else {}) for tool in tools]


def main():
    while "npamp mcp login" in npamp("add", "s", "--mcp-url", URL).stderr:
        login()
    host = Host()
    if REVISION >= "2026":
        declared = host.ask("server/discover").get("capabilities", {})
    else:
        greeting = host.ask("initialize", protocolVersion=REVISION, capabilities=CAPABILITIES, clientInfo=ABOUT)
        declared = greeting["capabilities"]
        host.send(method="notifications/initialized")
    for name, arguments in calls(host.ask("tools/list").get("tools", [])):
        host.call(name, arguments)
    for resource in host.ask("resources/list").get("resources", []) if "resources" in declared else []:
        host.ask("resources/read", uri=resource["uri"])
    for prompt in host.ask("prompts/list").get("prompts", []) if "prompts" in declared else []:
        host.ask("prompts/get", name=prompt["name"])
    host.guard.stdin.close()
    host.guard.wait()


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    os.environ.update(NPAMP_HOME=f"{folder}/home", BROWSER="curl -sL -o /dev/null")
    main()
