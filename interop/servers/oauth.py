"""A server behind the official Python SDK's OAuth, which approves everyone and rotates refresh tokens.

usage: oauth.py PORT
"""

import secrets
import sys
import time

from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken

PORT = int(sys.argv[1])
ORIGIN = f"http://127.0.0.1:{PORT}"
clients, codes, access_tokens, refresh_tokens = {}, {}, {}, {}


def issue(client, grant) -> OAuthToken:
    access, refresh = secrets.token_hex(12), secrets.token_hex(12)
    facts = {"client_id": client.client_id, "scopes": grant.scopes, "resource": grant.resource}
    access_tokens[access] = AccessToken(token=access, **facts)
    refresh_tokens[refresh] = RefreshToken(token=refresh, **facts)
    return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


class Provider:
    async def get_client(self, client_id):
        return clients.get(client_id)

    async def register_client(self, client_info):
        clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code, asked = secrets.token_hex(12), params.model_dump(exclude={"state"})
        codes[code] = AuthorizationCode(
            code=code, client_id=client.client_id, expires_at=time.time() + 600, **asked
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return codes.get(authorization_code)

    async def exchange_authorization_code(self, client, authorization_code):
        return issue(client, codes.pop(authorization_code.code))

    async def load_refresh_token(self, client, refresh_token):
        return refresh_tokens.get(refresh_token)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        return issue(client, refresh_tokens.pop(refresh_token.token))

    async def load_access_token(self, token):
        return access_tokens.get(token)


settings = AuthSettings(
    issuer_url=ORIGIN,
    resource_server_url=f"{ORIGIN}/mcp",
    validate_token_resource=True,
    required_scopes=["notes"],
    client_registration_options=ClientRegistrationOptions(enabled=True),
)
server = MCPServer("oauth", log_level="ERROR", auth=settings, auth_server_provider=Provider())


@server.tool()
async def whoami() -> str:
    """Say the caller's access token."""
    return get_access_token().token


@server.tool()
async def revoke(everything: bool) -> str:
    """End all access tokens, and with `everything` the refresh tokens too."""
    access_tokens.clear()
    if everything:
        refresh_tokens.clear()
    return "done"


server.run("streamable-http", port=PORT)
