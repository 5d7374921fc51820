"""Brings the catalogues up to date with the source, compiles them, and lists what they lack."""

import io
import re
import string
import sys
from pathlib import Path

from babel.messages import Catalog, extract, mofile, pofile

from bonsai_desktop.system import i18n

ROOT = Path(__file__).parents[2]
SOURCES = ("bonsai_desktop", "installer")
KEYWORDS = {"_": None, "gettext_noop": None, "ngettext": (1, 2), "pgettext": ((1, "c"), 2)}
CODES = [code for code in i18n.LANGUAGES if code != i18n.ENGLISH]
HEADER = "# Bonsai Desktop. Model-written: docs/languages.md says how to correct it."


def path_of(code, ending=".po"):
    return ROOT / "resources" / "locale" / code / "LC_MESSAGES" / f"{i18n.DOMAIN}{ending}"


def template():
    found = Catalog()
    for path in sorted(path for folder in SOURCES for path in (ROOT / folder).rglob("*.py")):
        for _line, text, _comments, context in extract.extract_from_file("python", path, KEYWORDS):
            place = path.relative_to(ROOT).as_posix()
            # Without line numbers, which would change at every edit.
            found.add(text, locations=[(place, None)], context=context).flags.clear()
    return found


def read(code):
    with path_of(code).open("rb") as file:
        return pofile.read_po(file, code, abort_invalid=True)


def compiled(catalogue):
    """Of what is wholly translated. The rest shows in English."""
    whole = Catalog(catalogue.locale, creation_date=catalogue.creation_date, fuzzy=False)
    whole.mime_headers = catalogue.mime_headers
    for message in catalogue:
        if message.id and not is_missing(message):
            whole.add(message.id, message.string, context=message.context)
    mofile.write_mo(data := io.BytesIO(), whole)
    return data.getvalue()


def is_missing(message):
    return message.fuzzy or not all(_forms(message.string))


def faults(catalogue):
    """Each translation that would lose a value, or stop the app."""
    for message in catalogue:
        if message.id and not is_missing(message):
            for index, text in enumerate(_forms(message.string)):
                if fault := _fault(message, text, index, catalogue.num_plurals):
                    yield f"{fault}: {text}"


def _fault(message, text, index, plurals):
    wanted = _fields(_forms(message.id)[-1])
    try:
        fields = _fields(text)
    except ValueError:
        return "a brace is not closed"
    # A form for one number alone may spell it out: "one page", and in Arabic none, one or two.
    is_for_one_number = message.pluralizable and index < {1: 0, 6: 3}.get(plurals, 1)
    needed = wanted
    if is_for_one_number:
        needed = {f for f in wanted & _fields(message.id[0]) if not re.match(r"(count|n):", f)}
    if not needed <= fields <= wanted | _fields(_forms(message.id)[0]):
        return f"it needs {', '.join(sorted(wanted)) or 'no placeholder'}"
    return ""


def _fields(text):
    parts = string.Formatter().parse(text)
    named = {f"{name}:{spec}" for _words, name, spec, _conversion in parts if name is not None}
    # argparse's own.
    return named | set(re.findall(r"%(?:\(\w+\))?[sr]", text))


def _forms(text):
    return text if isinstance(text, tuple | list) else (text,)


def update(code, source):
    path = path_of(code)
    path.parent.mkdir(parents=True, exist_ok=True)
    catalogue = read(code) if path.exists() else Catalog(code, project="Bonsai", fuzzy=False)
    catalogue.update(source, no_fuzzy_matching=True, update_creation_date=False)
    catalogue.header_comment = HEADER
    for message in catalogue:
        message.flags &= {"fuzzy"}
    with path.open("wb") as file:
        pofile.write_po(file, catalogue, width=100, ignore_obsolete=True)
    # What is compiled is what was written.
    catalogue = read(code)
    wrong = list(faults(catalogue))
    if not wrong:
        path_of(code, ".mo").write_bytes(compiled(catalogue))
    missing = [_forms(m.id)[0] for m in catalogue if m.id and is_missing(m)]
    print(f"== {code}: {len(missing)} of {len(source)} missing, {len(wrong)} wrong")
    for line in (*missing, *wrong):
        print(f"   {line}")
    return bool(wrong)


if __name__ == "__main__":
    source = template()
    sys.exit(max(update(code, source) for code in sys.argv[1:] or CODES))
