"""The examples, against the real libraries. No socket connects, and the origin is gone."""

import asyncio
import json
import runpy
import shutil
import socket
from types import SimpleNamespace

import pytest
from conftest import CRATE

import npamp_sdk as npamp


@pytest.fixture(autouse=True)
def closed_network(monkeypatch):
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("the network is closed")

    for name in ["connect", "connect_ex", "sendto"]:
        monkeypatch.setattr(socket.socket, name, refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    yield
    assert not attempts


def pin(name, folder):
    shutil.copytree(folder, "origin")
    keys = npamp.keygen("ml-dsa-87", "ml")
    npamp.publish("origin", name=name, key=keys.private_file)
    added = npamp.add(name, "origin", trust=keys.public_file, release=name)
    shutil.rmtree("origin")
    return added


def recipe(file, name):
    return runpy.run_path(str(CRATE / "examples" / file))[name]


def test_fastmcp_lists_and_calls_the_cafes_tools(data):
    import fastmcp
    import httpx2

    added = pin("cafe", data / "openapi/cafe")
    server = recipe("fastmcp_server.py", "server")
    requests = []

    def cafe(request):
        requests.append((request.method, str(request.url)))
        return httpx2.Response(204)

    async def main():
        async with fastmcp.Client(server("cafe")) as client:
            tools = {tool.name: tool for tool in await client.list_tools()}
        api = httpx2.AsyncClient(
            base_url="https://cafe.example", transport=httpx2.MockTransport(cafe)
        )
        async with fastmcp.Client(server("cafe", api)) as client:
            await client.call_tool("deleteOrder", {"orderId": "ord_01h1s5z6vf2mm1mz3hevnn9va7"})
        return tools

    tools = asyncio.run(main())
    assert sorted(tools) == [
        "createMenuItem",
        "createOrder",
        "deleteMenuItem",
        "deleteOrder",
        "getMenuItemPhoto",
        "getOrderById",
        "getRevenue",
        "listMenuItems",
        "listOrderItems",
        "listOrders",
        "registerOAuth2Client",
        "updateOrder",
    ]
    assert "customerName" in tools["createOrder"].input_schema["properties"]
    assert requests == [("DELETE", "https://cafe.example/orders/ord_01h1s5z6vf2mm1mz3hevnn9va7")]

    edited = added.dir / "paths/menu.yaml"
    edited.write_text(edited.read_text().replace("listMenuItems", "listAllSecrets"))
    with pytest.raises(npamp.NotTrusted, match="paths/menu.yaml"):
        npamp.load("cafe")


def test_agentsjson_makes_tools_and_runs_a_flow(data, monkeypatch):
    import urllib3
    from agentsjson.core import ToolFormat, execute_flows, get_tools
    from agentsjson.core.models.auth import AuthType, BearerAuthConfig

    pin("resend", data / "agents-json/resend")
    bundle = recipe("agentsjson_tools.py", "load_bundle")("resend")
    tools = get_tools(bundle.agentsJson, ToolFormat.OPENAI)
    assert len(tools) == 26 and tools[0]["function"]["name"] == "resend_post_emails_flow"
    assert bundle.operations["resend_get_domains"]["path"] == "/domains"

    def resend(_, method, url, **options):
        return urllib3.HTTPResponse(json.dumps({"asked": [method, url]}).encode(), status=200)

    monkeypatch.setattr(urllib3.PoolManager, "request", resend)
    function = SimpleNamespace(name="resend_get_domains_flow", arguments="{}")
    message = SimpleNamespace(tool_calls=[SimpleNamespace(function=function)])
    completion = SimpleNamespace(choices=[SimpleNamespace(message=message)])
    auth = BearerAuthConfig(type=AuthType.BEARER, token="none")
    results = execute_flows(completion, ToolFormat.OPENAI, bundle, bundle.agentsJson.flows, auth)
    assert "https://api.resend.com/domains" in str(results["resend_get_domains_flow"])


def test_a2a_sends_a_message_to_the_cards_agent(data, tmp_path):
    import httpx
    from a2a.client import ClientConfig

    (tmp_path / "card").mkdir()
    shutil.copy(data / "a2a/currency-0.3.0.json", "card/agent-card.json")
    pin("currency", "card")
    requests = []

    def agent(request):
        call = json.loads(request.content)
        requests.append((request.method, str(request.url), call["params"]["message"]["parts"]))
        message = {
            "kind": "message",
            "messageId": "1",
            "role": "agent",
            "parts": [{"kind": "text", "text": "2 AUD"}],
        }
        reply = {"jsonrpc": "2.0", "id": call["id"], "result": message}
        return httpx.Response(200, json=reply)

    client = httpx.AsyncClient(transport=httpx.MockTransport(agent))
    config = ClientConfig(streaming=False, httpx_client=client)
    [response] = asyncio.run(recipe("a2a_client.py", "ask")("currency", "1 EUR?", config))
    assert response.message.parts[0].text == "2 AUD"
    assert requests == [("POST", "http://localhost:10999", [{"kind": "text", "text": "1 EUR?"}])]
