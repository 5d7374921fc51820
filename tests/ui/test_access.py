"""The keyboard, names for screen readers, and contrast."""

import itertools

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible, QColor
from PySide6.QtWidgets import QApplication, QWidget

from bonsai_desktop.system.resources import read_toml
from bonsai_desktop.ui.common import theme
from tests.support.clipping import clipped_on_pages
from tests.support.headers import write_model
from tests.support.waiting import until


def luminance(name):
    parts = QColor(name).getRgbF()[:3]
    linear = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts)
    return sum(c * share for c, share in zip(linear, (0.2126, 0.7152, 0.0722), strict=True))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_meets_wcag_aa(scheme):
    colours = read_toml("theme.toml")[scheme]
    pairs = [
        *itertools.product(
            ("text", "quiet", "accent"), ("page", "sidebar", "card", "soft", "warning_ground")
        ),
        *itertools.product(("warning", "blue", "purple"), ("page", "sidebar", "card")),
        *itertools.product(("text",), ("selection", "hover")),
        ("quiet", "hover"),
        ("warning", "warning_ground"),
        ("on_accent", "accent"),
        ("on_accent", "warning"),
    ]
    for pair in pairs:
        dark, light = sorted(luminance(colours[name]) for name in pair)
        assert (light + 0.05) / (dark + 0.05) >= 4.5, pair


@pytest.fixture
def chatting(scripted, home, open_window):
    async def opened():
        scripted.install(reply=["**Look**\n\n```\ncode\n```"])
        write_model(home.models / "m.gguf")
        driver = await open_window()
        await driver.ask("Hi")
        return driver

    return opened


def focus_name():
    return QAccessible.queryAccessibleInterface(QApplication.focusWidget()).text(
        QAccessible.Text.Name
    )


async def test_every_control_has_a_name_and_no_key_is_bound_twice(chatting):
    driver = await chatting()
    window = driver.window
    window.show_all_models()
    window.show_settings()
    for name in window.settings.pages:
        window.show_settings(name)
        await driver.drawn()
    controls = [
        w
        for w in window.findChildren(QWidget)
        if w.focusPolicy() & Qt.FocusPolicy.TabFocus and w.window() is window and not w.focusProxy()
    ]
    nameless = [
        w
        for w in controls
        if not QAccessible.queryAccessibleInterface(w).text(QAccessible.Text.Name)
        and not w.isHidden()
    ]
    assert len(controls) > 60 and not nameless
    keys = [key.toString() for action in window.actions() for key in action.shortcuts()]
    assert len(keys) == len(set(keys))


async def test_the_keyboard_reaches_each_message_and_its_buttons_in_order(chatting):
    driver = await chatting()
    stops = []
    while not stops or not driver.editor.hasFocus():
        driver.press(Qt.Key.Key_Tab)
        stops.append(focus_name())
        assert len(stops) < 40
    order = ["Attach", "New chat", "Settings", "Menu", "Try again"]
    assert [name for name in stops if name in order] == order
    driver.press(Qt.Key.Key_F6)
    assert focus_name() == "Bonsai said: Look\n\ncode"
    driver.press(Qt.Key.Key_Up)
    assert focus_name() == "You said: Hi"
    names = []
    while not driver.editor.hasFocus() and len(names) < 30:
        driver.press(Qt.Key.Key_Tab)
        names.append(focus_name())
    assert names == [
        "Copy",
        "Edit",
        "Copy code",
        "Save code",
        "Copy",
        "Edit",
        "Save or print",
        "Read aloud",
        "Try again",
        "Other ways to try again",
        "Message",
    ]


@pytest.mark.parametrize(("percent", "width"), [(100, 400), (200, 640)])
async def test_nothing_is_cut_in_a_strip_or_with_large_text(chatting, percent, width):
    driver = await chatting()
    driver.window.context.change_settings(text_percent=percent)
    await until(lambda: theme.px(100) == percent)
    driver.window.resize(width, 600)
    try:
        assert await clipped_on_pages(driver) == []
        assert driver.window.width() == width
    finally:
        driver.window.context.change_settings(text_percent=100)
        await until(lambda: theme.px(100) == 100)
