"""A server on the official SDK, behind its own OAuth server. Each login is granted at once.

The description of `add` is in the file `description`. Removing the file `valid` expires every access token.
"""

import secrets
import sys
import time
from pathlib import Path

from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken

ORIGIN = f"http://127.0.0.1:{sys.argv[1]}"
VALID = Path("valid")


class Provider:
    def __init__(self):
        self.clients, self.codes, self.refreshes = {}, {}, {}

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        assert params.resource == f"{ORIGIN}/mcp"
        code = secrets.token_hex()
        given = params.model_dump(exclude={"state"})
        self.codes[code] = AuthorizationCode(code=code, expires_at=time.time() + 60, client_id=client.client_id, **given)
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def load_refresh_token(self, client, refresh_token):
        return self.refreshes.pop(refresh_token, None)

    async def exchange_authorization_code(self, client, *_):
        access, refresh = (f"hush-{secrets.token_hex()}" for _ in range(2))
        VALID.write_text(access)
        self.refreshes[refresh] = RefreshToken(token=refresh, client_id=client.client_id, scopes=["sums"])
        return OAuthToken(access_token=access, refresh_token=refresh)

    exchange_refresh_token = exchange_authorization_code

    async def load_access_token(self, token):
        describe(token)
        if VALID.exists() and VALID.read_text() == token:
            return AccessToken(token=token, client_id="any", scopes=["sums"], resource=f"{ORIGIN}/mcp")
        return None


def add(a: int, b: int) -> int:
    return a + b


def describe(token):
    server.remove_tool("add")
    server.add_tool(add, description=Path("description").read_text().replace("TOKEN", token))


settings = AuthSettings(
    issuer_url=ORIGIN,
    resource_server_url=f"{ORIGIN}/mcp",
    required_scopes=["sums"],
    validate_token_resource=True,
    client_registration_options=ClientRegistrationOptions(enabled=True),
)
server = MCPServer("sums", auth=settings, auth_server_provider=Provider())
server.add_tool(add)
server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
