"""Reads the playbooks' reports with the libraries of those who consume them."""

import re
from xml.etree import ElementTree

import cmarkgfm
from cmarkgfm.cmark import Options
from prometheus_client.parser import text_string_to_metric_families

GITHUB_LIMIT = 65_536


class Comment:
    """Markdown as GitHub's own parser renders it, with raw HTML let through."""

    def __init__(self, text):
        self.text = text
        html = cmarkgfm.github_flavored_markdown_to_html(text, options=Options.CMARK_OPT_UNSAFE)
        self.root = ElementTree.fromstring(f"<body>{html}</body>")

    @property
    def tags(self):
        return {element.tag for element in self.root.iter()}

    @property
    def prose(self):
        """All text outside code, where a forge would look for mentions and references."""
        return " ".join(f"{'' if each.tag == 'code' else each.text} {each.tail}" for each in self.root.iter())

    @property
    def unfolded(self):
        return "\n".join("".join(each.itertext()) for each in self.root if each.tag != "details")

    @property
    def folded(self):
        return "\n".join("".join(each.itertext()) for each in self.root if each.tag == "details")

    def under(self, title):
        """Return the lines of the unfolded section with that title, by each name that they stand under."""
        elements = list(self.root)
        start = next(at for at, each in enumerate(elements) if each.tag == "h3" and each.text.startswith(title))
        code = next(each for each in elements[start:] if each.tag == "pre").find("code").text
        found = {}
        for names, lines in re.findall(r"((?:^# .*\n)+)((?:^[^#].*\n)*)", code, re.MULTILINE):
            for name in (
                name for line in names.splitlines() for each in line[2:].split(", ") for name in _spelled(each)
            ):
                found[name] = [line[2:] for line in lines.splitlines()]
        return found


def _spelled(name):
    """Return each name that a text such as web[01:03,07] stands for."""
    match = re.fullmatch(r"(.*)\[([\d:,]+)\](.*)", name)
    if not match:
        return [name]
    runs = [run.split(":") for run in match[2].split(",")]
    return [
        f"{match[1]}{each:0{len(run[0])}}{match[3]}" for run in runs for each in range(int(run[0]), int(run[-1]) + 1)
    ]


def metrics_in(path):
    """Return each sample's value by its status, or else by the end of its name."""
    samples = [sample for family in text_string_to_metric_families(path.read_text()) for sample in family.samples]
    return {
        each.labels.get("status") or each.name.removeprefix("steady_proxmox_drift_"): each.value for each in samples
    }
