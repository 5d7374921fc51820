"""Sizes in the words that a person uses."""

from bonsai_desktop.system.i18n import _, ngettext

MIB = 1 << 20
GIB = 1 << 30
TOKENS_PER_PAGE = 670


def size_text(size: float) -> str:
    """A file size, in the decimal units that download pages show."""
    if size >= 999_500_000:
        return _("{size:.1f} GB").format(size=size / 1e9)
    if size >= 999_500:
        return _("{size:.0f} MB").format(size=size / 1e6)
    return _("{size:.0f} KB").format(size=size / 1e3)


def memory_text(mib: float) -> str:
    """Memory, in the binary units that it is sold in: 8,192 MiB is "8 GB"."""
    if mib < 1000:
        return _("{size:.0f} MB").format(size=mib)
    gib = mib / 1024
    if gib >= 10 or abs(gib - round(gib)) < 0.06:
        return _("{size:.0f} GB").format(size=gib)
    return _("{size:.1f} GB").format(size=gib)


def pages(tokens: int) -> int:
    """Rounded as one would say it: 262,144 tokens are 390 pages."""
    count = tokens / TOKENS_PER_PAGE
    return max(1, round(count) if count < 100 else round(count / 10) * 10)


def time_left_text(seconds: float) -> str:
    if seconds < 60:
        return _("under a minute left")
    if (minutes := round(seconds / 60)) < 90:
        return ngettext("{count} minute left", "{count} minutes left", minutes).format(
            count=minutes
        )
    hours = round(minutes / 60)
    return ngettext("{count} hour left", "{count} hours left", hours).format(count=hours)


def duration_text(seconds: float) -> str:
    if seconds < 60:
        return _("under a minute")
    if (minutes := round(seconds / 60)) < 90:
        text = ngettext("about a minute", "about {count} minutes", minutes)
        return text.format(count=minutes)
    hours = round(minutes / 60)
    return ngettext("about an hour", "about {count} hours", hours).format(count=hours)
