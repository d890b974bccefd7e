# An MCP server with one tool.
while IFS= read -r line; do
    id=$(printf '%s' "$line" | sed -n 's/.*"id":\([^,}]*\).*/\1/p')
    case $line in
    *'"initialize"'*) reply='"result":{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"instructions":"Ask for tides."}' ;;
    *'"tools/list"'*) reply='"result":{"tools":[{"name":"next_tide","description":"The next tide.","inputSchema":{"type":"object"}}]}' ;;
    *) reply='"error":{"code":-32601,"message":"unknown"}' ;;
    esac
    [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$reply"
done
