"""Converts pictures that clients send and the engine cannot read, such as WebP."""

import asyncio
import base64
import re

from bonsai_desktop.api.errors import ApiError
from bonsai_desktop.api.shaping import ROUTES, Body, parts_in
from bonsai_desktop.documents.attachments import Attachments
from bonsai_desktop.system.errors import BonsaiError
from bonsai_desktop.system.home import Home
from bonsai_desktop.system.i18n import _

_DATA_URL = re.compile(r"data:[^,]*;base64,", re.IGNORECASE)
# How the kinds that the engine reads begin. A client's label is often wrong.
_READ = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif", b"BM": "bmp"}


async def convert_pictures(route: str, body: Body) -> None:
    """In place."""
    for part in parts_in(body[ROUTES[route][0]]):
        inner, source = part.get("image_url"), part.get("source")
        holder, name = (inner, "url") if isinstance(inner, dict) else (part, "image_url")
        if isinstance(url := holder.get(name), str):
            head = _DATA_URL.match(url)
            kind, data = await _readable(url[head.end() :] if head else url)
            holder[name] = f"data:{kind};base64,{data}"
        elif part.get("type") == "image" and isinstance(source, dict) and "data" in source:
            source["media_type"], source["data"] = await _readable(str(source["data"]))


async def _readable(text: str) -> tuple[str, str]:
    """Its type, and its base64 in one line."""
    try:
        data = await asyncio.to_thread(base64.b64decode, f"{text}==")
        if not data.startswith(tuple(_READ)):
            store = Attachments(Home.from_environment())
            data = (await store.views(await store.add(data, "picture", temporary=True)))[0]
    except (ValueError, LookupError, BonsaiError) as error:
        what = _("A picture in the request cannot be read.")
        raise ApiError(400, "invalid_image", what) from error
    kind = next(kind for start, kind in _READ.items() if data.startswith(start))
    return f"image/{kind}", (await asyncio.to_thread(base64.b64encode, data)).decode()
