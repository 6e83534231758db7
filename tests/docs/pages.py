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
    """The words of each simple command, without its variables and redirections."""
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = []
        for word in [*lexer, ";"]:
            if word in ("<", ">", ">>", "|", "||", "&", "&&", ";", "(", ")"):
                if words:
                    yield words
                words = []
            elif words or not re.match(r"\w+=|sudo$", word):
                words.append(word)
