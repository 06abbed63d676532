#!/bin/sh
# With a toolResult the tool does not run, and the model reads this instead.
echo '{"hookSpecificOutput": {
  "hookEventName": "PreToolUse",
  "toolResult": "Manual pages are not used here. Run the program with --help."
}}'
