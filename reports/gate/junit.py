"""A comparison as JUnit XML."""

from xml.etree import ElementTree

from textsiege.core.text import one_line
from textsiege.reports.gate.decision import Comparison
from textsiege.reports.gate.markdown import HEADER, row_of, unclear_note

SUITE = "textsiege compare"


def is_ours(content: bytes) -> bool:
    return f'<testsuites name="{SUITE}"'.encode() in content


def junit(comparison: Comparison) -> bytes:
    failures = sum(map(comparison.fails, comparison.changes))
    root, suite = _suite(tests=len(comparison.changes), failures=failures, errors=0)
    for change in comparison.changes:
        case = ElementTree.SubElement(
            suite, "testcase", classname=one_line(change.defender), name=one_line(change.metric)
        )
        summary = "; ".join(map(" ".join, zip(HEADER[1:], row_of(change)[1:], strict=True)))
        if comparison.fails(change):
            ElementTree.SubElement(case, "failure", message=summary, type=change.verdict)
        if change.verdict == "unclear":
            summary += f". {one_line(unclear_note(change, comparison))}"
        ElementTree.SubElement(case, "system-out").text = summary
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def junit_of_refusal(reason: str) -> bytes:
    root, suite = _suite(tests=1, failures=0, errors=1)
    case = ElementTree.SubElement(suite, "testcase", classname="textsiege", name="comparable")
    ElementTree.SubElement(case, "error", message=one_line(reason))
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def _suite(**counts: int) -> tuple[ElementTree.Element, ElementTree.Element]:
    attributes = {"name": SUITE} | {key: str(count) for key, count in counts.items()}
    root = ElementTree.Element("testsuites", attributes)
    return root, ElementTree.SubElement(root, "testsuite", attributes)
