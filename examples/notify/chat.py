#!/usr/bin/python3
"""Posts an event to an incoming webhook of Slack or Mattermost.

    chat.py URL_FILE

The URL is a secret, so it comes from a file. The event is JSON on standard input. An exit status
other than 0 has the broker try again.
"""

import html
import json
import sys
import urllib.request
from pathlib import Path


def as_code(text: str) -> str:
    """What users write must not become a link, or call a whole channel."""
    return "`" + html.escape(" ".join(text.replace("`", "'").split()), quote=False) + "`"


def main(url_file: str) -> None:
    event = json.load(sys.stdin.buffer)
    reservation = event["reservation"]
    text = (
        f"{reservation['id']} of {as_code(reservation['owner'])}: "
        f"{event['type'].removeprefix('reservation.')}, "
        f"{reservation['start']} to {reservation['end']}"
    )
    for remark in (reservation["name"], event["reason"]):
        text += f" {as_code(remark)}" if remark else ""
    request = urllib.request.Request(
        Path(url_file).read_text(encoding="utf-8").strip(),
        data=json.dumps({"text": text}).encode(),
        headers={"Content-Type": "application/json"},
    )
    urllib.request.urlopen(request, timeout=10).close()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
