import lxml.html
import pytest

from knowq.pages.markdown import render


def html(text):
    def address(path):
        return f"/at/{path}"

    return str(render(text, "Title", "docs/adr/1.md", address, address).html)


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "A <img src=x onerror=alert(1)> B",
        "<svg/onload=alert(1)>",
        "<!--><script>alert(1)</script>-->",
        "[a](javascript:alert(1)) [b](JaVa&#x53;cript:alert(1)) <vbscript:alert(1)>",
        "[a](data:text/html,x) [b](//example.test/x) [c](file:///etc/passwd)",
        "![a](https://example.test/a.png) ![b](//example.test/b.png) ![c](../../../c.png)",
        '```"><script>alert(1)</script>\n<b>\n```',
        '# "><script>alert(1)</script>',
        "| a |\n|--:|\n| <iframe src=x> |",
    ],
)
def test_a_record_brings_no_markup_and_no_address_that_loads(text):
    for element in lxml.html.fragment_fromstring(html(text), "div").iter():
        assert element.tag not in ("script", "img", "svg", "iframe", "b")
        assert set(element.attrib) <= {"href", "class", "id"}
        assert element.get("href", "/at/").startswith(("/at/", "https://"))


def test_what_people_write_stays_readable():
    shown = html(
        "# Title\n\n<!-- a hint -->\n[CONTEXT] A List<String>\n[INSIGHT] one<br>two\n\n"
        "# Part\n\n[next](2%20b.md#The-end) ![plan](../plan.png) [up](#part) [top](/src/a.py)"
    )
    assert "Title" not in shown and "hint" not in shown
    for piece in (
        '<b class="label">Context</b>A List&lt;String&gt;',
        "one<br>",
        '<h2 id="s-part">',
        'href="/at/docs/adr/2 b.md#s-the-end"',
        '<img src="/at/docs/plan.png" alt="plan">',
        'href="#s-part"',
        'href="/at/src/a.py"',
    ):
        assert piece in shown


def test_an_endless_paragraph_is_shown_as_it_is():
    assert html("*a [" * 50_000).count("*a [") == 50_000
