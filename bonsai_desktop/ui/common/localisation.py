"""Qt's share of the person's language: its own words, dates and numbers, and the direction."""

from PySide6.QtCore import QLibraryInfo, QLocale, QTranslator
from PySide6.QtWidgets import QApplication

from bonsai_desktop.system import i18n

# Its digits are those of every other figure in the window.
_ARABIC = "ar_AE"


def localise(app: QApplication) -> None:
    """Before any widget is made."""
    system, wanted = QLocale.system(), QLocale(i18n.language())
    # The system knows the person's region, and English is read in any.
    keeps_region = wanted.language() in (system.language(), QLocale.Language.English)
    locale = system if keeps_region else wanted
    if locale.zeroDigit() != "0":
        locale = QLocale(_ARABIC) if wanted.language() is QLocale.Language.Arabic else wanted
    QLocale.setDefault(locale)
    i18n.use_number_marks(locale.decimalPoint(), locale.groupSeparator())
    for earlier in app.findChildren(QTranslator):
        app.removeTranslator(earlier)
        earlier.setParent(None)
    folder = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
    if i18n.language() != i18n.ENGLISH:
        translator = QTranslator(app)
        translator.load(f"qtbase_{i18n.language()}", folder)
        app.installTranslator(translator)
    app.setLayoutDirection(wanted.textDirection())
