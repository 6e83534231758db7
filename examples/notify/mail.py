#!/usr/bin/python3
"""Mails an event to a reservation's owner and members, as NAME@DOMAIN.

    mail.py DOMAIN [SENDMAIL]

The event is JSON on standard input. An exit status other than 0 has the broker try again.
"""

import json
import subprocess
import sys
from email.headerregistry import Address
from email.message import EmailMessage
from typing import Any

WORTH_A_MAIL = {"active", "changed", "degraded", "restored", "cancelled", "preempted"}


def compose(event: dict[str, Any], kind: str, domain: str) -> EmailMessage:
    reservation = event["reservation"]
    mail = EmailMessage()
    mail["From"] = Address("Tutti", "tutti", domain)
    mail["To"] = [
        Address(username=name, domain=domain)
        for name in [reservation["owner"], *reservation["members"]]
    ]
    mail["Subject"] = f"Reservation {reservation['id']}: {kind}"
    # An event can come twice, and mail programs drop a message whose id they have seen.
    mail["Message-ID"] = f"<{reservation['id']}.{event['seq']}@{domain}>"
    lines = [
        f"Name: {reservation['name']}",
        f"When: {reservation['start']} to {reservation['end']}",
        *(f"Part: {part['count']} at {part['site']}" for part in reservation["parts"]),
        f"By: {event['by']}",
    ]
    if event["reason"]:
        lines.append(f"Why: {event['reason']}")
    mail.set_content("\n".join(lines))
    return mail


def main(domain: str, sendmail: str = "/usr/sbin/sendmail") -> int:
    event = json.load(sys.stdin.buffer)
    kind = event["type"].removeprefix("reservation.")
    if kind not in WORTH_A_MAIL:
        return 0
    mail = compose(event, kind, domain)
    return subprocess.run([sendmail, "-t", "-i"], input=mail.as_bytes(), check=False).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else __doc__)
