"""Serve a pinned OpenAPI description as MCP tools: `python fastmcp_server.py NAME`."""

import sys

import httpx2
from fastmcp import FastMCP

import npamp_sdk as npamp


def server(name: str, client: httpx2.AsyncClient | None = None) -> FastMCP:
    """`client` carries your credentials. Without one, calls go to the description's first server."""
    return FastMCP.from_openapi(npamp.load(name).openapi(), client=client, name=name)


if __name__ == "__main__":
    server(sys.argv[1]).run()
