"""The offer to read a page, and the choice of a search service."""

from PySide6.QtCore import Qt

from bonsai_desktop.tools.web.services import KEY
from tests.support.waiting import until

PAGE = b"<html><title>Basil</title><nav>Menu</nav><p>Water it every three days.</p></html>"


async def test_a_page_is_attached_at_a_click_and_not_before(open_window, web, home):
    web.files["/basil"] = PAGE
    driver = await open_window()
    offer, files = driver.composer.page_offer, driver.services.chats.attachments
    await driver.click("Temporary chat")
    await until(lambda: driver.composer.chat_draft.temporary)
    driver.type(f"Compare {web.url}/basil and {web.url}/gone.")
    await driver.sees("The web is off. The page at 127.0.0.1 will not be read unless you click")
    driver.services.settings.change(web="ask")
    await driver.sees("can go with your message")
    assert web.requests == []

    await driver.click("Read this page")
    await driver.attached(1)
    (page,) = driver.composer.draft.attachments
    assert page.name == "Basil"
    assert [*home.root.rglob(f"*{page.sha256}*")] == []
    assert await files.pages(page) == [f"Basil\n{web.url}/basil\n\nWater it every three days.\n"]
    await driver.click("Read this page")
    await driver.sees("127.0.0.1 has no such page. Check the address.")
    assert [path for path, _headers in web.requests] == ["/basil", "/gone"]
    await driver.click("Dismiss", offer)
    driver.type(" Thanks")
    assert offer.isHidden()


async def test_a_search_service_is_chosen_under_advanced(open_window, home):
    driver = await open_window()
    values, secrets = driver.services.settings.values, driver.services.secrets
    driver.window.show_settings("servers")
    form = driver.window.settings.pages["servers"].search
    await driver.click("Advanced")
    await driver.sees("Searches go to Exa.")

    async def enter(field, text):
        driver.fill(field, text)
        await driver.click("Use this service")

    form.service.setFocus()
    driver.press(Qt.Key.Key_Down)
    await enter(form.key, "two words")
    await driver.sees("That is not a key.")
    await enter(form.key, "sesame")
    await driver.sees("Its key is saved.")
    assert (values.search_service, await secrets.get(KEY)) == ("exa-key", "sesame")
    assert "sesame" not in home.settings.read_text()

    driver.press(Qt.Key.Key_Down)
    await enter(form.address, "my server")
    await driver.sees("That is not the address of a server.")
    await enter(form.address, "https://search.example")
    await driver.sees("Searches go to SearXNG (search.example).")
    assert not await secrets.has(KEY)
    driver.press(Qt.Key.Key_Home)
    await until(lambda: (values.search_service, values.search_address) == ("", ""))
