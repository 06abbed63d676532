#!/bin/sh
# Exit code 2 refuses the call, and the model reads standard error.
echo 'Tags are made by the release job. Say in your report which tag you wanted.' >&2
exit 2
