#!/bin/sh
# An MCP server with one tool. The tool takes no arguments, so patterns are
# enough to read the requests. A real server should use an SDK.

answer() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }

# %f is the subject as a file name, which needs no escaping in JSON.
recent_commits() {
	git -C "$CLAUDE_PROJECT_DIR" log -20 --no-show-signature --format='%h %as %f' |
		while read -r commit; do printf '%s\\n' "$commit"; done
}

while read -r request; do
	case $request in *'"id":'*) ;; *) continue ;; esac # notifications get no answer
	id=${request#*'"id":'}
	id=${id%%[,\}]*}
	case $request in
	*'"method":"initialize"'*)
		answer '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"history","version":"1.0.0"}}' ;;
	*'"method":"tools/list"'*)
		answer '"result":{"tools":[{"name":"recent_commits","description":"Lists the last 20 commits of the repository.","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}' ;;
	*'"method":"tools/call"'*)
		answer '"result":{"content":[{"type":"text","text":"'"$(recent_commits)"'"}]}' ;;
	*)
		answer '"error":{"code":-32601,"message":"method not found"}' ;;
	esac
done
