#!/bin/sh
# Runs when an agent's tool list is made. The old description is on standard input.
echo '{"hookSpecificOutput": {
  "hookEventName": "DescribeTool",
  "description": "Creates a file, or replaces one that you have read. In this project, name new files in lower case."
}}'
