import io
import shutil

import pytest
from PIL import Image, ImageOps

from bonsai_desktop.chat.attachments import FOR_MODEL, MAX_FILE_BYTES, Attachments
from bonsai_desktop.system.errors import BonsaiError
from tests.support.pictures import solid


@pytest.fixture
def files(home):
    return Attachments(home)


async def for_model(files, picture, **options):
    data = io.BytesIO()
    picture.save(data, **options)
    attachment = await files.add(data.getvalue(), "picture.txt")
    result = Image.open(io.BytesIO(await files.picture(attachment, FOR_MODEL)))
    assert (result.format in ("PNG", "JPEG"), result.mode) == (True, "RGB")
    return result


def near(colour):
    return pytest.approx(colour, abs=12)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF"])
async def test_each_kind_is_known_by_its_content(files, kind):
    result = await for_model(files, Image.new("RGB", (64, 64), "red"), format=kind)
    assert result.getpixel((9, 9)) == near((255, 0, 0))


@pytest.mark.parametrize(
    ("mode", "value", "kind", "colour"),
    [
        ("RGBA", (0, 0, 255, 0), "PNG", (255, 255, 255)),
        ("LA", (0, 128), "PNG", (127, 127, 127)),
        ("CMYK", (0, 255, 255, 0), "JPEG", (255, 0, 0)),
        ("I;16", 0x4000, "PNG", (64, 64, 64)),
        ("1", 1, "TIFF", (255, 255, 255)),
    ],
)
async def test_unusual_colours(files, mode, value, kind, colour):
    result = await for_model(files, Image.new(mode, (16, 16), value), format=kind)
    assert result.getpixel((9, 9)) == near(colour)


@pytest.mark.parametrize("orientation", range(1, 9))
async def test_a_photo_is_upright_sized_and_free_of_metadata(files, orientation):
    photo, exif = Image.new("RGB", (3200, 1600), "blue"), Image.Exif()
    photo.paste("red", (0, 0, 1600, 800))
    exif[0x0112], exif[0x8825] = orientation, {1: "N"}
    result = await for_model(files, photo, format="JPEG", exif=exif, comment="private")
    photo.info["exif"] = exif.tobytes()
    upright = ImageOps.exif_transpose(photo).resize((2, 2), Image.Resampling.NEAREST)
    assert result.size == ((1536, 768) if orientation < 5 else (768, 1536))
    small = result.resize((2, 2), Image.Resampling.NEAREST)
    assert list(small.tobytes()) == near(list(upright.tobytes()))
    assert not result.getexif()
    assert "comment" not in result.info


async def test_what_cannot_be_attached_is_named_with_its_cause(files, tmp_path, home):
    (tmp_path / "empty.png").touch()
    (tmp_path / "odd.png").write_bytes(bytes(range(256)))
    (tmp_path / "cut.png").write_bytes(solid(tmp_path / "whole.png").read_bytes()[:200])
    Image.new("1", (20_000, 20_000)).save(tmp_path / "vast.png")
    with (tmp_path / "heavy.png").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    (tmp_path / "folder.png").mkdir()
    causes = {"empty": "is empty", "odd": "is not a", "cut": "is damaged", "gone": "was not found"}
    causes |= {
        "vast": "has more than 250",
        "heavy": "is larger than 200 MB",
        "folder": "is not a file",
    }
    for name, cause in causes.items():
        with pytest.raises(BonsaiError, match=f"{name}.png {cause}"):
            await files.add_file(tmp_path / f"{name}.png")
    assert not home.attachments.exists()


async def test_copies_are_made_again_from_the_original(files, tmp_path, home):
    attachment = await files.add_file(solid(tmp_path / "red.png"))
    before = await files.picture(attachment, FOR_MODEL)
    shutil.rmtree(home.cache)
    assert await files.picture(attachment, FOR_MODEL) == before
