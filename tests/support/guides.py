"""Follow a page of the docs: save its titled blocks as files, and give its commands."""

import re
import shlex

from support.paths import ROOT

DOCS = ROOT / "docs"


def saved_with_commands(page, folder):
    """Each command as (words, the exit status that its comment gives)."""
    text = (DOCS / page).read_text("utf-8")
    for name, content in re.findall(r'^```\w+ title="(.+?)"\n(.*?)^```', text, re.M | re.S):
        (folder / name).write_text(content, "utf-8")
    script = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S))
    lines = script.replace("\\\n", "").splitlines()
    return [
        (shlex.split(line, comments=True), int([*re.findall(r"# exits (\d)", line), 0][0]))
        for line in lines
    ]


def prose_of(page):
    """Its text without the code blocks."""
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors_of(page):
    """Of its headings, as GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}
