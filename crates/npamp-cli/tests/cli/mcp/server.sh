# An MCP server of revision 2024-11-05. It lists the file `page`, or `page$cursor`, and records what
# it gets in `received`. For each message it first runs the file `hook`, if there is one.
answer() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
member() { printf '%s' "$line" | sed -n "s/.*\"$1\":\\([^,}]*\\).*/\\1/p"; }
while IFS= read -r line; do
    printf '%s\n' "$line" >>received
    id=$(member id)
    method=$(member method | tr -d '"')
    if [ -f hook ]; then . ./hook; fi
    case $method in
    initialize) answer '{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"instructions":"kind"}' ;;
    tools/list) answer "$(cat "page$(member cursor | tr -d '"')")" ;;
    tools/call) answer '{"content":[]}' ;;
    notifications/* | '') ;;
    *) printf '{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"unknown"}}\n' "$id" ;;
    esac
done
