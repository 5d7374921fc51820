"""A page without the menus, banners and footers around what it says."""

import re

from lxml import etree, html

from bonsai_desktop.documents.readers.text import as_labelled

Element = html.HtmlElement

# Text that is longer than this is no banner, whatever its class is called.
LONGEST_BANNER = 3_000
# Some pages mark only a heading or an empty shell as their main part.
LEAST_MAIN_SHARE = 0.2

_NEVER_TEXT = ("script", "template", "svg", "iframe", "img", "select", "input", "textarea")
_AROUND_TAGS = {"nav", "dialog"}
_AROUND_ROLES = {"navigation", "banner", "contentinfo", "search", "dialog", "alertdialog", "menu"}
# Within an article these hold its heading, notes and footnotes.
_AROUND_OUTSIDE_ARTICLE = {"header", "footer", "aside", "noscript"}
# "Cookie" alone is also in the classes of a recipe.
_AROUND_NAMES = re.compile(
    r"cookies?[-_]*(?:banner|bar|consent|law|modal|notice|popup)|consent[-_]*(?:banner|manager|modal)"
    r"|onetrust|cookiebot|^(?:nav|navbar|navigation|breadcrumbs?|sidebar|footer|skip-link)$",
    re.IGNORECASE,
)
_CHARSET = re.compile(rb"<meta[^>]{0,200}charset\s*=\s*[\"']?([\w-]+)", re.IGNORECASE)


def cleaned(data: bytes, charset: str | None) -> tuple[str, str]:
    """Its title, and the HTML of its content."""
    declared = _CHARSET.search(data, 0, 4_096)
    source = as_labelled(data, charset or (declared[1].decode() if declared else None))
    # The parser would drop what follows these, where a browser shows it.
    source = re.sub(r"</(?:body|html)\s*>", "", source, flags=re.IGNORECASE)
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
    root = etree.fromstring(source.encode(errors="replace"), parser)
    if root is None:
        return "", ""
    etree.strip_elements(root, *_NEVER_TEXT, with_tail=False)
    title = root.findtext(".//title") or ""
    # The reader needs the styles, to tell what is hidden or struck out.
    styles = [*root.iter("style")]
    etree.strip_elements(root, "style", "title", with_tail=False)
    # Links cannot be followed, and their addresses would outweigh the words.
    etree.strip_attributes(root, "href")
    # With no <body> tag, the parser may leave the content in the head.
    for element in [each for each in root.iterfind("*//*") if _is_around(each)]:
        element.drop_tree()
    parts = [*styles, _main_part(root)]
    return title, "".join(html.tostring(p, encoding="unicode", with_tail=False) for p in parts)


def _is_around(element: Element) -> bool:
    if element.tag in _AROUND_TAGS or element.get("role") in _AROUND_ROLES:
        # A tag that was never closed takes in the rest of the page.
        return not element.xpath(".//main | .//article")
    names = f"{element.get('id', '')} {element.get('class', '')}".split()
    if element.tag in _AROUND_OUTSIDE_ARTICLE and not element.xpath("ancestor::article"):
        is_suspect = element.tag == "noscript" or not element.xpath("ancestor::main")
    else:
        is_suspect = any(map(_AROUND_NAMES.search, names))
    if not is_suspect or element.xpath("descendant-or-self::*[self::main or self::article]|.//h1"):
        return False
    return _length(element) <= LONGEST_BANNER


def _main_part(root: Element) -> Element:
    main: Element = max(root.xpath("//main | //*[@role='main']"), key=_length, default=root)
    return main if _length(main) >= LEAST_MAIN_SHARE * _length(root) else root


def _length(element: Element) -> int:
    return len("".join(element.text_content().split()))
