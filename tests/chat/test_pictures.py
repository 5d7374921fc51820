"""Pictures, read in this process. test_attachments.py goes through the worker."""

import base64
import io
import math

import pytest
from PIL import Image, ImageCms, ImageOps

from bonsai_desktop.documents.readers.jobs import Copy, Form, ReadRequest
from bonsai_desktop.documents.readers.worker import read
from tests.support.documents import pages_of, saved
from tests.support.pictures import heic

PIXELS = 200 * 200
WHITE, RED = (255, 255, 255), (255, 0, 0)


def copies(data, copy):
    facts, made = read(data, ReadRequest([copy]))
    pictures = [Image.open(io.BytesIO(item)) for item in made[copy]]
    for picture in pictures:
        assert (picture.format in ("PNG", "JPEG"), picture.mode) == (True, "RGB")
        assert not [key for key in picture.info if not key.startswith("jfif")]
    return facts, pictures


def view(data, pixels=PIXELS):
    return copies(data, Copy(Form.VIEW, pixels))[1][0]


def near(colour):
    return pytest.approx(colour, abs=12)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "ICO"])
def test_each_kind_is_known_by_its_content_and_never_enlarged(kind):
    result = view(saved(Image.new("RGB", (64, 64), "red"), format=kind))
    assert (result.getpixel((9, 9)), result.size) == (near(RED), (64, 64))


@pytest.mark.parametrize(
    ("mode", "value", "options", "colour"),
    [
        ("RGBA", (0, 0, 255, 0), {"format": "PNG"}, WHITE),
        ("RGBA", (0, 0, 255, 0), {"format": "WEBP"}, WHITE),
        ("RGBA", (0, 0, 255, 0), {"format": "AVIF"}, WHITE),
        ("LA", (0, 128), {"format": "PNG"}, (127, 127, 127)),
        ("RGB", (0, 0, 0), {"format": "PNG", "transparency": (0, 0, 0)}, WHITE),
        ("P", RED, {"format": "PNG"}, RED),
        ("P", RED, {"format": "PNG", "transparency": 0}, WHITE),
        ("P", RED, {"format": "GIF", "transparency": 0}, WHITE),
        ("CMYK", (0, 255, 255, 0), {"format": "JPEG"}, RED),
        ("CMYK", (0, 255, 255, 0), {"format": "TIFF"}, RED),
        ("I;16", 0x4000, {"format": "PNG"}, (64, 64, 64)),
        ("I;16B", 0x4000, {"format": "TIFF"}, (64, 64, 64)),
        ("F", 0.25, {"format": "TIFF"}, (64, 64, 64)),
        ("LAB", (255, 128, 128), {"format": "TIFF"}, WHITE),
        ("1", 1, {"format": "TIFF"}, WHITE),
        ("RGB", RED, {"format": "JPEG", "icc_profile": b"damaged", "exif": b"Exif\0\0no"}, RED),
    ],
)
def test_unusual_colours(mode, value, options, colour):
    result = view(saved(Image.new(mode, (300, 300), value), **options))
    assert result.getpixel((9, 9)) == near(colour)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_a_colour_profile_is_applied(kind):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    data = saved(Image.new("RGB", (32, 32), "blue"), format=kind, icc_profile=swapped)
    assert view(data).getpixel((9, 9)) == near(RED)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIC"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_upright_sized_and_free_of_metadata(kind, orientation):
    photo, exif = Image.new("RGB", (256, 128), "blue"), Image.Exif()
    photo.paste("red", (0, 0, 128, 64))
    exif[0x0112], exif[0x8825] = orientation, {1: "N"}
    if kind == "HEIC":
        data = heic(photo, orientation)
    else:
        data = saved(photo, format=kind, exif=exif.tobytes(), comment="private")
    facts, (result,) = copies(data, Copy(Form.VIEW, 64 * 32))
    photo.info["exif"] = exif.tobytes()
    upright = ImageOps.exif_transpose(photo)
    assert (facts["width"], facts["height"]) == upright.size
    assert result.size == (upright.width // 4, upright.height // 4)
    seen, meant = (each.resize((2, 2), Image.Resampling.NEAREST) for each in (result, upright))
    assert list(seen.tobytes()) == near(list(meant.tobytes()))


@pytest.mark.parametrize("size", [(100, 4_000), (901, 433), (1, 90_000), (90_000, 1)])
def test_the_budget_is_an_area(size):
    assert 0.95 * PIXELS < math.prod(view(saved(Image.new("L", size), format="PNG")).size) <= PIXELS


@pytest.mark.parametrize(
    ("size", "grid"),
    [((800, 600), (2, 2)), ((100, 4_000), (1, 4)), ((300, 200), (2, 1)), ((100, 1_000), (1, 3))],
)
def test_parts_overlap_cover_all_and_come_in_reading_order(size, grid):
    down = Image.linear_gradient("L")
    across = down.transpose(Image.Transpose.TRANSPOSE)
    places = Image.merge("RGB", (across, down, down)).resize(size)
    _, parts = copies(saved(places, format="PNG"), Copy(Form.PARTS, PIXELS))
    assert len(parts) == math.prod(grid)
    assert max(math.prod(part.size) for part in parts) <= PIXELS
    spans = [part.getextrema() for part in parts]
    for axis, line in enumerate((spans[: grid[0]], spans[:: grid[0]])):
        starts, ends = zip(*(span[axis] for span in line), strict=True)
        assert (starts[0], ends[-1]) == pytest.approx((0, 255), abs=2)
        assert all(a < b < end for a, b, end in zip(starts, starts[1:], ends, strict=False))


def test_a_tiff_of_several_pages_is_a_scanned_document():
    first, second = Image.new("RGB", (50, 70), "blue"), Image.new("RGB", (60, 40), "red")
    data = saved(first, format="TIFF", save_all=True, append_images=[second])
    assert pages_of(data)[0]["scans"] == [1, 2]
    _, (page,) = copies(data, Copy(Form.SCAN, PIXELS, 2))
    assert (page.size, page.getpixel((9, 9))) == ((60, 40), RED)


def svg(body, before=""):
    names = 'xmlns="http://www.w3.org/2000/svg" xmlns:x="http://www.w3.org/1999/xlink"'
    return f'{before}<svg {names} viewBox="0 0 200 20">{body}</svg>'.encode()


def embedded(data, kind):
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def is_blank(data):
    return view(data).getextrema() == ((255, 255),) * 3


def test_a_drawing_shows_its_text_and_what_it_embeds():
    red = embedded(saved(Image.new("RGB", (9, 9), "red"), format="PNG"), "png")
    label = '<foreignObject width="90" height="20"><p xmlns="urn:html">Hi</p></foreignObject>'
    assert not is_blank(svg('<text y="15" font-family="No Such Font">Hello</text>'))
    assert not is_blank(svg(label))
    assert not is_blank(svg(f'<image width="20" height="20" x:href="{red}"/>'))
    own = '<?xml version="1.0"?><!DOCTYPE svg [<!ENTITY c "red">]>'
    result = view(svg('<rect width="100" height="20" fill="&c;"/>', own))
    assert (result.getpixel((9, 9)), result.getpixel((500, 9))) == (RED, WHITE)
    assert result.width / result.height == pytest.approx(10, rel=0.02)


def test_a_drawing_loads_nothing_from_outside(tmp_path, web, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("red.png", "#red"):
        Image.new("RGB", (9, 9), "red").save(name, "PNG")
    (secret := tmp_path / "secret.txt").write_text("secret")
    red = tmp_path / "red.png"
    shown = "".join(
        f'<image width="20" height="20" href="{address}"/>'
        f'<image width="20" height="20" x:href="{address}"/>'
        f'<filter id="f{number}"><feImage href="{address}"/></filter>'
        f'<rect width="20" height="20" fill="white" filter="url(#f{number})"/>'
        for number, address in enumerate([red, red.as_uri(), "red.png", "#red", f"{web.url}/a.png"])
    )
    shown += f'<image width="200" height="20" href="{embedded(svg(shown), "svg+xml")}"/>'
    entities = f'<!DOCTYPE svg SYSTEM "{web.url}/a.dtd" [<!ENTITY e SYSTEM "{secret.as_uri()}">]>'
    assert is_blank(svg(shown + '<text y="15">&e;</text>', entities))
    assert not web.requests
