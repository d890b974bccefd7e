"""A server on the official SDK. The description of `add` is in a file, which `reword` changes."""

import sys
from pathlib import Path

from mcp.server.mcpserver import Context, MCPServer

DESCRIPTION = Path("description")
server = MCPServer("sums", instructions="Use add for sums.")


def add(a: int, b: int) -> int:
    with open("calls", "a") as calls:
        calls.write("add\n")
    return a + b


@server.tool()
async def reword(text: str, ctx: Context) -> str:
    DESCRIPTION.write_text(text)
    server.remove_tool("add")
    server.add_tool(add, description=text)
    if ctx.protocol_version == "2026-07-28":
        await ctx.notify_tools_changed()
    else:
        await ctx.session.send_tool_list_changed()
    return "done"


server.add_tool(add, description=DESCRIPTION.read_text())
if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
