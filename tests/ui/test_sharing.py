"""Settings, Servers and sharing."""

import functools
import socket

import httpx
from PySide6.QtWidgets import QApplication

from bonsai_desktop.__main__ import open_api
from bonsai_desktop.owner.handlers import RequestHandler
from tests.support.command import free_port
from tests.support.headers import write_model
from tests.support.waiting import until


async def test_the_switch_shows_an_address_that_works_and_is_remembered(
    scripted, home, open_window
):
    async def open_page():
        driver = await open_window()
        driver.services.sharing.offer(
            functools.partial(open_api, RequestHandler(driver.services).ask)
        )
        await driver.services.sharing.restore()
        driver.window.show_settings("servers")
        card = driver.window.settings.pages["servers"].sharing
        await until(card.port.text)
        return driver, card

    scripted.install()
    write_model(home.models / "first.gguf")
    driver, card = await open_page()
    with socket.create_server(("127.0.0.1", 0)) as other:
        driver.fill(card.port, str(other.getsockname()[1]))
        await driver.click("Share with other programs")
        await driver.sees("is in use by another program")
        await until(lambda: not card.switch.isChecked())
    driver.fill(card.port, str(port := free_port()))
    await driver.click("Share with other programs")
    await driver.sees(url := f"http://127.0.0.1:{port}/v1")
    await driver.click("Copy example")
    assert f'base_url="{url}"' in QApplication.clipboard().text()
    assert "model='first'" in QApplication.clipboard().text()

    driver, card = await open_page()
    async with httpx.AsyncClient(trust_env=False) as http:
        body = {"model": "first", "messages": [{"role": "user", "content": "Hi"}]}
        assert "there." in (await http.post(f"{url}/chat/completions", json=body)).text
    await driver.click("Share with other programs")
    await until(lambda: not card.address.isVisible())
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", port))
