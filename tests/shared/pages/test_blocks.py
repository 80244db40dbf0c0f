import pytest

from reproof.shared.document import Paragraph
from reproof.shared.pages.templates import render


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("`f(1)` returns `'a'`.", "<code>f(1)</code> returns <code>&#39;a&#39;</code>."),
        ("It gives `<b>`", "It gives <code>&lt;b&gt;</code>"),
        ("`f(`a`)` differs", "`f(`a`)` differs"),
        ("near `)' and `('", "near `)&#39; and `(&#39;"),
    ],
)
def test_code_in_a_sentence_is_set_apart_and_stays_text(text, html):
    page = render("shared/pages/blocks.html", blocks=[Paragraph(text)], visit=None)

    assert f">{html}</p>" in page
