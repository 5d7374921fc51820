"""Says how much of the documents a reply rests on."""

from bonsai_desktop.chat.parts import Coverage, Sources
from bonsai_desktop.system.i18n import _, ngettext


def extent_of(given: Sources) -> str:
    """Such as "Searched 100 pages and read 5 passages"."""
    coverage = given.coverage or Coverage()
    read, count = coverage.read, coverage.pages + coverage.pages_left_out
    files = ngettext("{count} file", "{count} files", coverage.files).format(count=coverage.files)
    if not (coverage.whole or read):
        found, pages = len(given.sources), coverage.pages - coverage.scans
        among = ngettext("{count} page", "{count} pages", pages).format(count=pages)
        text = ngettext(
            "Searched {among} and read {count} passage",
            "Searched {among} and read {count} passages",
            found,
        )
        text = _("Searched {among} and found nothing on this") if coverage.no_match else text
        return text.format(among=files if coverage.files > 1 else among, count=found)
    if (read := read - coverage.scans * (read == coverage.pages)) < count:
        return ngettext(
            "Read {read} of {count} page", "Read {read} of {count} pages", count
        ).format(read=read, count=count)
    if coverage.waiting or coverage.unreadable or coverage.trouble:
        return _("Read {files}").format(files=files)
    text = ngettext("All of it was read", "Read all {count} pages", count).format(count=count)
    is_of_several = coverage.files > 1 and count > 1
    return _("{read} of {files}").format(read=text, files=files) if is_of_several else text


def gaps_in(given: Sources) -> str:
    """What the person should know was left out; empty if nothing was."""
    coverage = given.coverage or Coverage()
    scans = (
        ngettext(
            "{count} scanned page was not read.",
            "{count} scanned pages were not read.",
            coverage.scans,
        )
        if coverage.whole or coverage.read
        else ngettext(
            "{count} scanned page was not searched.",
            "{count} scanned pages were not searched.",
            coverage.scans,
        )
    )
    waiting = ngettext(
        "{count} file has not been read yet.",
        "{count} files have not been read yet.",
        coverage.waiting,
    )
    unreadable = ngettext(
        "{count} file could not be read.", "{count} files could not be read.", coverage.unreadable
    )
    counted = (
        (scans, coverage.scans),
        (waiting, coverage.waiting),
        (unreadable, coverage.unreadable),
    )
    said = [text.format(count=count) for text, count in counted if count]
    if coverage.cut_short:
        said.append(_("Some notes on it were cut short, so a list may lack items."))
    return " ".join(filter(None, [*said, coverage.trouble]))
