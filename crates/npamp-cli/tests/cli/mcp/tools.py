"""The official client, with every capability. It prints the names of the tools of the command after the mode."""

import os
import sys

import anyio
from mcp import Client, StdioServerParameters, types


async def roots(_):
    return types.ListRootsResult(roots=[])


async def decline(*_):
    return types.ErrorData(code=-1, message="no")


async def main(mode, command, *args):
    server = StdioServerParameters(command=command, args=list(args), env=dict(os.environ))
    callbacks = {"list_roots_callback": roots, "sampling_callback": decline, "elicitation_callback": decline}
    with anyio.fail_after(120):
        async with Client(server, mode=mode, **callbacks) as client:
            await anyio.sleep(0.5)
            print(*sorted(tool.name for tool in (await client.list_tools(cache_mode="refresh")).tools))


anyio.run(main, *sys.argv[1:])
