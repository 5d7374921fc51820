"""When a message was written, and how fast."""

from PySide6.QtCore import QDate, QDateTime, QLocale

from bonsai_desktop.chat.records import Message
from bonsai_desktop.system.i18n import _


def stamp_of(message: Message) -> str:
    facts = [_when(message.created)] if message.created else []
    if message.tokens_per_second:
        facts.append(_("{speed:.0f} tokens/s").format(speed=max(1, message.tokens_per_second)))
    return " · ".join(facts)


def _when(created: float) -> str:
    moment, locale = QDateTime.fromSecsSinceEpoch(int(created)), QLocale()
    time = locale.toString(moment.time(), QLocale.FormatType.ShortFormat)
    match moment.date().daysTo(QDate.currentDate()):
        case 0:
            return _("Today, {time}").format(time=time)
        case 1:
            return _("Yesterday, {time}").format(time=time)
    date = locale.toString(moment.date(), QLocale.FormatType.ShortFormat)
    return _("{date}, {time}").format(date=date, time=time)
