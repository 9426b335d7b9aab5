#!/bin/sh
# An outside job with curl and jq alone. Set AFTERWORD_URL and AFTERWORD_API_KEY, then:
#   sh export.sh USER SESSION [TABLES]
set -eu
user=$(jq -rn --arg it "$1" '$it | @uri')
session=$(jq -rn --arg it "$2" '$it | @uri')
tables=${3:-3}

# Retrying is safe: the key and the batch numbers make a repeat change nothing.
post() {
    curl --silent --show-error --fail-with-body --max-time 5 --retry 5 --retry-connrefused \
        --header "Authorization: Bearer $AFTERWORD_API_KEY" --header "Afterword-User: $user" \
        --json "$2" "$AFTERWORD_URL$1"
}

opened=$(post "/v1/sessions/$session/runs" '{"agent": "export", "external": true, "key": "'"$(date +%s)-$$"'"}')
run=$(printf '%s' "$opened" | jq -r .id)
echo "$run"

batch=0
send() {
    batch=$((batch + 1))
    reply=$(post "/v1/runs/$run/events" "{\"batch\": $batch, \"events\": [$1]}")
    if printf '%s' "$reply" | jq -e .canceled >/dev/null; then
        echo "Stopped." >&2
        exit 1
    fi
}

for table in $(seq "$tables"); do
    send '{"type": "progress", "message": "Exporting table '"$table"'"}'
    sleep 0.2 # the work. During a step that may outlast the lease, post {"events": []} every few seconds.
    send '{"type": "draft.delta", "text": "- Table '"$table"' is exported.\n"}'
done
send '{"type": "run.ended", "state": "completed", "summary": "The export is ready."}'
