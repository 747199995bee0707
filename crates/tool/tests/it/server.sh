# The least MCP server: one line of JSON in, one out.
answer() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
say() { answer "{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}],\"isError\":${2:-false}}"; }
tool() {
    printf '{"name":"%s","description":"Does %s.","inputSchema":' "$1" "$1"
    printf '{"type":"object","properties":{"who":{"type":"string"}}}}'
}

while read -r line; do
    id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
    case $line in
    *'"initialize"'*)
        answer '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"least","version":"1"}}' ;;
    *'"tools/list"'*) answer "{\"tools\":[$(tool greet),$(tool a.b),$(tool a/b)]}" ;;
    *'"name":"greet"'*) say "${GREETING:-Hello}, $(printf %s "$line" | sed 's/.*"who":"\([^"]*\)".*/\1/')" ;;
    *'"name":"a.b"'*) say dot ;;
    *'"name":"a/b"'*) say slash ;;
    *'"name":"flood"'*) say "$(printf '%050000d' 0)" ;;
    *'"name":"refuse"'*) say "not today" true ;;
    *'"name":"die"'*) echo "out of luck" >&2; exit 3 ;;
    esac
done
