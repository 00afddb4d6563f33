"""reStructuredText as Markdown, from docutils. No file is included, and nothing raw is kept.

docutils knows none of Sphinx's roles and directives, so every one is read for its text alone.
"""

import re
import threading
from collections.abc import Iterator
from functools import partial
from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers import rst
from docutils.parsers.rst import directives, states

from knowq.documents import conversion
from knowq.documents.conversion import Cell, Converted
from knowq.documents.isolation import Unreadable
from knowq.documents.markdown import pieces

_SETTINGS = {
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "report_level": 5,  # Nothing is printed, and no mistake stops it.
    "halt_level": 5,
    "line_length_limit": 10**9,
}
_DIRECTIVE = re.compile(r"(?:\.\.|\|) ++(\w[\w:.+-]{0,60}?) ?::")
_LEFT_TO_DOCUTILS = frozenset(["replace", "unicode", "list-table", "csv-table"])
_CODE = re.compile(r"code|sourcecode|parsed-literal|math|doctest|test(?:code|output)|productionl")
_UNSEEN = re.compile(
    r"(?:literal)?include|raw|image|toctree|contents|index|meta|highlight|role|default-\w+|date"
    r"|sectnum|currentmodule|\w+author|graphviz|testsetup|tabularcolumns"
)
_UNLABELLED = re.compile(r"figure|only|container|(?:rst-)?class|tab.*|rubric|admonition|topic")
_SETTING_FIRST = re.compile(r"code.*|sourcecode|doctest|test.*|figure|only|container|rst-class")
_OPTION = re.compile(r"\s*+:[\w -]++:(?:\s|$)")
_ROLES = {"pep": "PEP {}", "rfc": "RFC {}", "sup": "^{}", "superscript": "^{}"}
_ROLES |= {"sub": "_{}", "subscript": "_{}"}
_LONGEST_SUBSTITUTION = 500
_ONE_AT_A_TIME = threading.Lock()  # docutils keeps its directives and its parsers in globals.


def read_rst(text: str, *, has_header: bool) -> Converted:
    """With `has_header`, it opens as a PEP does."""
    try:
        with _ONE_AT_A_TIME:
            tree = _parse(text.lstrip("\n"), has_header)
        return Converted(conversion.document(_Writer(tree, has_header).whole()), {})
    except RecursionError:
        raise Unreadable("it is nested too deeply") from None


def _parse(text: str, has_header: bool) -> nodes.document:
    for name in {each.lower() for each in _DIRECTIVE.findall(text)} - _LEFT_TO_DOCUTILS:
        directives.register_directive(name, _AnyDirective)
    settings = frontend.get_default_settings(rst.Parser)
    vars(settings).update(_SETTINGS)
    inliner: Any = states.Inliner()  # It cannot be subclassed: it reads its own class's variables.
    inliner.interpreted, inliner.parse = _any_role, partial(_in_pieces, inliner.parse)
    tree = utils.new_document("", settings)
    try:
        rst.Parser(rfc2822=has_header, inliner=inliner).parse(text, tree)
    except (AssertionError, AttributeError, LookupError, TypeError, ValueError):
        raise Unreadable("its reStructuredText is damaged") from None
    return tree


def _in_pieces(parse: Any, text: str, *context: Any) -> tuple[list[nodes.Node], list[nodes.Node]]:
    return [node for piece in pieces(text) for node in parse(piece, *context)[0]], []


def _any_role(_: str, text: str, role: str, __: int) -> tuple[list[nodes.Node], list[nodes.Node]]:
    text = utils.unescape(text, restore_backslashes=role == "math")
    label, bracket, target = text.rpartition("<")
    if not role or role in ("code", "literal", "math", "samp"):
        return [nodes.literal("", text)], []
    if bracket and target.endswith(">"):
        return [nodes.Text(label.strip() or target[:-1])], []
    return [nodes.Text(_ROLES.get(role, "{}").format(text.lstrip("~!")))], []


class _AnyDirective(rst.Directive):
    has_content = True  # With no arguments or options declared, those are content too.

    def run(self) -> list[nodes.Node]:
        name, content = self.name.lower().rpartition(":")[2], self.content
        if _UNSEEN.fullmatch(self.name.lower()):
            return []
        has_argument = bool(self.block_text.partition("\n")[0].partition("::")[2].strip())
        first = after = int(has_argument)
        while after < len(content) and _OPTION.match(content[after]):
            after += 1
        content = content[: 0 if _SETTING_FIRST.fullmatch(name) else first] + content[after:]
        if _CODE.match(name):
            return [nodes.literal_block("", "\n".join(content))]
        box = nodes.container(label="" if _UNLABELLED.fullmatch(name) else name.capitalize())
        self.state.nested_parse(content, self.content_offset, box)
        return [box]


class _Writer:
    def __init__(self, tree: nodes.document, has_header: bool) -> None:
        self._tree, self._has_header = tree, has_header
        self._substitutions: dict[str, str] = {}
        for name, node in tree.substitution_defs.items():
            self._substitutions[name.lower()] = self._inline(node)[:_LONGEST_SUBSTITUTION]

    def whole(self) -> Iterator[str]:
        if self._has_header:
            titles = (e[1] for e in self._tree.findall(nodes.field) if e[0].astext() == "Title")
            yield from (conversion.heading(1, self._flat(each)) for each in list(titles)[:1])
        yield from self._blocks(self._tree, level=int(self._has_header))

    def _blocks(self, parent: Any, level: int) -> Iterator[str]:
        for node in parent.children:
            yield from self._block(node, level)

    def _block(self, node: Any, level: int) -> Iterator[str]:
        if isinstance(node, nodes.system_message):  # An error holds the text that it was about.
            unread = node.findall(nodes.literal_block) if node["level"] > 2 else ()
            yield from (conversion.fenced(each.astext()) for each in unread)
        elif isinstance(node, nodes.Invisible):
            return
        elif isinstance(node, nodes.section):
            yield conversion.heading(level + 1, self._inline(node[0]))
            for child in node[1:]:
                yield from self._block(child, level + 1)
        elif isinstance(node, nodes.FixedTextElement):
            yield conversion.fenced(node.astext())
        elif isinstance(node, nodes.TextElement | nodes.Text):
            yield conversion.paragraph(self._inline(node))
        elif isinstance(node, nodes.tgroup):
            rows = (row for part in node for row in part.children if isinstance(row, nodes.row))
            yield conversion.table([self._cell(entry) for entry in row] for row in rows)
        elif isinstance(node, nodes.Sequential) and isinstance(node, nodes.Element):
            yield "\n".join(self._item(item, at, level) for at, item in enumerate(node.children))
        elif isinstance(node, nodes.footnote | nodes.citation):
            label = "".join(e.astext() for e in node.children if isinstance(e, nodes.label))
            yield f"[^{label}]: {self._flat(node).removeprefix(label).strip()}"
        else:
            first, *others = [*filter(None, self._blocks(node, level))] or [""]
            if label := node.get("label"):
                is_text = bool(node.children) and isinstance(node[0], nodes.paragraph)
                first = f"{label}:{' ' if is_text else chr(10) * 2}{first}"
            yield from (first, *others)

    def _item(self, item: Any, position: int, level: int) -> str:
        marker = "- "
        if isinstance(item.parent, nodes.enumerated_list):
            marker = f"{item.parent.get('start', 1) + position}. "
        if isinstance(item, nodes.list_item) or len(item.children) < 2:
            blocks = list(filter(None, self._blocks(item, level)))
        else:  # A field, a term or an option, and then what is said of it.
            name = ": ".join(self._inline(part) for part in item[:-1])
            first, *others = [*filter(None, self._blocks(item[-1], level))] or [""]
            is_text = bool(item[-1].children) and isinstance(item[-1][0], nodes.paragraph)
            joined = [f"{name}: {' '.join(first.split())}"] if is_text else [f"{name}:", first]
            blocks = [*joined, *others]
        return marker + "\n\n".join(blocks).replace("\n", "\n" + " " * len(marker)).rstrip()

    def _cell(self, entry: Any) -> Cell:
        return Cell(self._flat(entry), entry.get("morecols", 0) + 1, entry.get("morerows", 0) + 1)

    def _flat(self, node: Any) -> str:
        if isinstance(node, nodes.system_message | nodes.Invisible):
            return ""
        if isinstance(node, nodes.TextElement | nodes.Text):
            return self._inline(node)
        return ("; " if isinstance(node, nodes.Sequential) else " ").join(map(self._flat, node))

    def _inline(self, node: Any) -> str:
        if isinstance(node, nodes.Text):
            return conversion.escaped(node.astext())
        if isinstance(node, nodes.literal):
            return conversion.code_span(node.astext())
        if isinstance(node, nodes.footnote_reference | nodes.citation_reference):
            return f"[^{node.astext()}]"
        if isinstance(node, nodes.substitution_reference):  # Sphinx defines some in its settings.
            return self._substitutions.get(node["refname"].lower(), node.astext())
        text = "".join(map(self._inline, node.children))
        is_local = re.fullmatch(r"[\w./#-]+", node.get("refuri", "")) and node.tagname != "target"
        return f"[{text}]({node['refuri']})" if is_local else text
