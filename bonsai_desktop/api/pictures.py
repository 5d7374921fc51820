"""Converts pictures that OpenAI's clients send and the engine cannot read, such as WebP."""

import asyncio
import base64
import re

from bonsai_desktop.api.errors import ApiError
from bonsai_desktop.api.shaping import ROUTES, Body, parts_in
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _

_UNREAD = re.compile(r"image/(?:webp|avif|heic|heif|tiff)", re.IGNORECASE)
_UNREAD_URL = re.compile(rf"data:{_UNREAD.pattern};base64,", re.IGNORECASE)


async def convert_pictures(route: str, body: Body) -> None:
    """In place."""
    for part in parts_in(body[ROUTES[route][0]]):
        inner, source = part.get("image_url"), part.get("source")
        holder, name = (inner, "url") if isinstance(inner, dict) else (part, "image_url")
        if isinstance(url := holder.get(name), str) and (head := _UNREAD_URL.match(url)):
            kind, data = await _converted(url[head.end() :])
            holder[name] = f"data:{kind};base64,{data}"
        elif isinstance(source, dict) and _UNREAD.fullmatch(str(source.get("media_type"))):
            source["media_type"], source["data"] = await _converted(str(source.get("data")))


async def _converted(text: str) -> tuple[str, str]:
    store = Attachments(Home.from_environment())
    try:
        data = await asyncio.to_thread(base64.b64decode, text)
        view = (await store.views(await store.add(data, "picture", temporary=True)))[0]
    except (ValueError, BonsaiError) as error:
        raise ApiError(
            400, "invalid_image", _("A picture in the request cannot be read.")
        ) from error
    return "image/png" if view.startswith(b"\x89PNG") else "image/jpeg", base64.b64encode(
        view
    ).decode()
