"""Print a pinned agents.json's flows as OpenAI tools: `python agentsjson_tools.py NAME`.

agentsjson needs `hubspot-api-client<12`.
"""

import json
import sys

from agentsjson.core import AgentsJson, Bundle, ToolFormat, get_tools
from agentsjson.core.loader import apply_overrides, index_by_operation_id

import npamp_sdk as npamp


def load_bundle(name: str) -> Bundle:
    """In place of `load_agents_json`, which would fetch the first source again, unverified."""
    pin = npamp.load(name)
    manifest = AgentsJson.model_validate(pin.json())
    openapi = apply_overrides(pin.openapi(manifest.sources[0].id), manifest.overrides or [])
    return Bundle(agentsJson=manifest, openapi=openapi, operations=index_by_operation_id(openapi))


if __name__ == "__main__":
    print(json.dumps(get_tools(load_bundle(sys.argv[1]).agentsJson, ToolFormat.OPENAI), indent=2))
