"""What a page says is what is stored."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowq.documents.html import read_html


def prose(subject, times=3):
    return (f"The part on {subject} goes on for a good while, as articles do. " * times).strip()


def links(count):
    return "".join(f"<li><a href='/{n}'>Services and offices {n}</a></li>" for n in range(count))


def text_of(body):
    return read_html(f"<!doctype html><title>T</title><body>{body}").text


def within_article(markup):
    text = text_of(f"<article><p>{prose('a')}</p><div>{markup}</div><p>{prose('z')}</p></article>")
    return text.removeprefix(prose("a")).removesuffix(prose("z")).strip("\n")


MATHML = "<math><msup><mn>10</mn><mn>6</mn></msup></math>"
TEX = "<semantics><mn>1</mn><annotation encoding='application/x-tex'>10^6</annotation></semantics>"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("10<sup>6</sup> cells", "10^6 cells"),
        ("3×10<sup>−4</sup>, 10<sup>1.5</sup>", "3×10^−4, 10^(1.5)"),
        ("2<sup>2<sup>n</sup></sup> and e<sup>x+1</sup>", "2^(2^n) and e^(x+1)"),
        ("<b>10</b><sup><i>3</i></sup>5 or 101<sub>2</sub>", "10^(3)5 or 101_2"),
        ("CO<sub>2</sub> per m<sup>2</sup>, x<sub>i</sub>", "CO₂ per m², x_i"),
        ("the 21<sup>st</sup> Brand<sup>®</sup>", "the 21st Brand®"),
        ("10<span style='vertical-align: super'>9</span>", "10^9"),
        ("£40<sup>2</sup>", "£40^2"),
        (
            "£40<sup><a href='#fn2'>2</a></sup> or £9<a href='#n'><sup>3</sup></a>",
            "£40[2] or £9[3]",
        ),
        ("in 2019<a href='#n4'>4</a>, step <a href='#s'>5</a>", "in 2019[4], step 5"),
        ("Permits are <s>not</s> required", "Permits are ~~not~~ required"),
        ("<del>30</del><ins>45</ins> days", "~~30~~45 days"),
        ("<span style='text-decoration: line-through'>£9 </span>£7", "~~£9~~ £7"),
        ("<del><p>One.</p><p>Two.</p></del>", "~~One.~~\n\n~~Two.~~"),
        ("<span>12</span><span>34</span> $19<span class=cents>99</span>", "12 34 $19 99"),
        ("<b>1</b>00, <span lang=en>20</span><span lang=en>19</span>", "100, 2019"),
        ("<span hidden>007</span>7 on <time>3 May</time>", "7 on 3 May"),
        ("<p>12</p>34<br>56", "12\n\n34\n\n56"),
        (f"about {MATHML} cells", "about 10^6 cells"),
        ("<math><mn>2</mn><mfrac><mn>1</mn><mrow><mi>n</mi><mo>+</mo><mn>3</mn>", "2 (1/(n+3))"),
        ("<mml:math><mml:msqrt><mml:mn>2</mml:mn></mml:msqrt></mml:math>", "√(2)"),
        (f"<span class=katex><math>{TEX}</math><span>106</span></span>", "$10^6$"),
        ("<span class=MathJax_Preview>x2</span><script type=math/tex>x^2</script>", "$x^2$"),
        ("so <img class=math alt='a_1'>", "so $a_1$"),
        (
            "<ol start=3><li>Mix<ul><li>well</ul><li value=7>Bake</ol>",
            "- (3) Mix\n  - well\n- (7) Bake",
        ),
        ("<ol type=i><li>Mix<li>Bake</ol>", "- (i) Mix\n- (ii) Bake"),
        (
            "<pre>if a:\n    <span class=comment># 1</span><b>2</b></pre>",
            "```\nif a:\n    # 12\n```",
        ),
        ("Write <code>&lt;!--</code> first, and A_B last", "Write `<!--` first, and A_B last"),
        ("<code>a\\_b</code> and 2 * [x]", "`a\\_b` and 2 \\* \\[x\\]"),
        ("<figure class=highlight><pre>make</pre></figure>", "```\nmake\n```"),
        ("Loose text<ul><li>An item</ul>and more", "Loose text\n\n- An item\n\nand more"),
        (
            "<p>Ask <span class=author>Ann</span> before the release.</p>",
            "Ask Ann before the release.",
        ),
        (
            "<table><tr><th>Band<th>Fees<tr><td rowspan=2>A<td><ul><li>10<li>20</ul>"
            "<tr class=struck><td>5</table>",
            "| Band | Fees |\n|---|---|\n| A | 10; 20 |\n|  | ~~5~~ |",
        ),
    ],
)
def test_markup_keeps_its_meaning(markup, text):
    assert within_article(markup) == text


@pytest.mark.parametrize("names", [["article-body"] * 3, ["entry-content", "more", "rest"]])
@pytest.mark.parametrize("lengths", [(8, 8, 8), (60, 8, 8)])
def test_an_article_in_blocks_is_whole_and_what_surrounds_it_is_left_out(names, lengths):
    parts = [prose(n, times) for n, times in enumerate(lengths)]
    between = f"<div class=ad>Buy now</div><div><ul>{links(30)}</ul></div>"
    blocks = between.join(
        f"<div><div class={name}><p>{part}</p></div></div>"
        for name, part in zip(names, parts, strict=True)
    )
    comments = f"<div id=comments><p>{prose('readers', 200)}</p></div>"
    page = f"<div class=with-sidebar>{blocks}{comments}</div><footer>{prose('law')}</footer>"
    assert text_of(page) == "\n\n".join(parts)


@pytest.mark.parametrize("name", ["search-limits", "share-price", "barriers", "cookie-lifetime"])
@pytest.mark.parametrize("tag", ["div", "p", "section"])
def test_text_is_kept_whatever_its_subject_is_called(tag, name):
    text = "A query may have 64 words."
    assert within_article(f"<{tag} class={name}>{text}</{tag}>") == text
    assert within_article(f"<{tag} class=share-buttons>Tell your friends.</{tag}>") == ""


def test_the_title_is_not_said_again_in_the_text():
    page = read_html(f"<title>Grants | Council</title><main><h1>Grants</h1><p>{prose('a')}</main>")
    assert page == (prose("a"), "Grants | Council")


def test_documentation_keeps_its_footnotes_and_a_section_on_comments():
    page = (
        f"<main><h1>Guide<a class=headerlink href=#g>¶</a></h1><p>{prose('a')}</p>"
        "<section id=comments><h2>Comments</h2><p>They start with a hash.</p></section>"
        "<aside class=footnote><p>Since version 2.</p></aside></main>"
    )
    assert text_of(page).split("\n\n") == [
        *("# Guide", prose("a"), "## Comments", "They start with a hash.", "Since version 2.")
    ]


@pytest.mark.parametrize(
    "page",
    [
        f"<nav><ul>{links(40)}</ul></nav><footer><p>{prose('law', 20)}</p></footer>",
        f"<main><h1>Council</h1><p>Welcome to our site.</p><ul>{links(40)}</ul></main>",
        "<table>" + "<tr><td><a href=/a>Bins and recycling</a><td><a href=/b>Parking</a>" * 20,
    ],
    ids=["furniture", "lists", "table"],
)
def test_a_page_of_menus_has_no_text(page):
    assert text_of(page) == ""


@pytest.mark.parametrize("odd", ["\f", "&#12;", "&#8;", "\uffff"])
@pytest.mark.parametrize(
    "before", ["<math><mi>x</mi></math>", "<div>" * 160 + "<b><i><u>x</u></i></b>"]
)
def test_a_character_that_xml_forbids_costs_no_text(before, odd):
    assert prose("b") in within_article(f"{before}{odd} {prose('b')}")


def test_a_short_notice_is_not_lost_among_menus():
    page = f"<nav><ul>{links(40)}</ul></nav><main><p>The grant is now £7,500.</p></main>"
    assert text_of(page) == "The grant is now £7,500."


@pytest.mark.parametrize("lines", [200, 1500])
def test_tags_that_are_never_closed_lose_no_text(lines):
    text = text_of("".join(f"<div><font>Line {n} has 10<sup>6</sup>." for n in range(lines)))
    assert text.split("\n\n") == [f"Line {n} has 10^6." for n in range(lines)]


_TAGS = "p div a sup sub s del span table tr td th ol li pre math msup mfrac mroot br nav h1 q"
_PIECES = [f"<{slash}{tag}>" for tag in _TAGS.split() for slash in ("", "/")]
_PIECES += ["1", " a ", "<a href=#1>", "<td colspan=x>", "<span class=katex>", "&#1;", "\0"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(_PIECES), max_size=40))
def test_any_soup_of_tags_gives_printable_text(pieces):
    assert read_html("".join(pieces)).text.replace("\n", "").isprintable()
