#!/bin/sh
# Runs after the rules, where a person would be asked. A denied call never gets here.
echo '{"hookSpecificOutput": {
  "hookEventName": "PermissionRequest",
  "decision": {"behavior": "allow"}
}}'
