"""Send a message to the agent of a pinned A2A card: `python a2a_client.py NAME TEXT`."""

import asyncio
import sys

from a2a.client import ClientConfig, ClientFactory
from a2a.client.card_resolver import parse_agent_card
from a2a.helpers import new_text_message
from a2a.types import Role, SendMessageRequest, StreamResponse

import npamp_sdk as npamp


async def ask(name: str, text: str, config: ClientConfig | None = None) -> list[StreamResponse]:
    """The client gets the card itself. Given a URL, it would fetch one, unverified."""
    card = parse_agent_card((await npamp.aio.load(name)).json())
    request = SendMessageRequest(message=new_text_message(text, role=Role.ROLE_USER))
    async with ClientFactory(config).create(card) as client:
        return [response async for response in client.send_message(request)]


if __name__ == "__main__":
    print(*asyncio.run(ask(sys.argv[1], sys.argv[2])), sep="\n")
