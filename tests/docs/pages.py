"""Finds the samples, links and headings in a Markdown page."""

import re
import shlex
import textwrap

FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)


def blocks(text, *languages):
    return [textwrap.dedent(body) for language, body in FENCE.findall(text) if language in languages]


def spans(text):
    return [" ".join(span.replace("\\|", "|").split()) for span in re.findall(r"`([^`]+)`", FENCE.sub("", text))]


def links(text):
    return re.findall(r"\]\(([^)\s]+)\)", FENCE.sub("", text))


def anchors(text):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", text), re.M)
    return [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings]


def scripts(text):
    """The shell blocks, and what is typed in the console blocks."""
    typed = ["\n".join(re.findall(r"^\$ ((?:.*\\\n)*.*)", block, re.M)) for block in blocks(text, "console")]
    return blocks(text, "sh") + typed


def commands(script):
    """The words of each simple command, without its variables and comments."""
    lines = script.replace("\\\n", " ") + "\n"
    words = []
    for token in re.findall(r"""#.*|[<>|&;()\n]|(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s<>|&;()'"\\])+""", lines):
        if token in "<>|&;()\n":
            if words:
                yield words
            words = []
        elif not token.startswith("#") and (words or not re.match(r"\w+=|sudo$", token)):
            words += shlex.split(token)
