import io
import subprocess
import sys

from PIL import Image, ImageDraw, ImageFont

COLOUR_QUESTION = "What color is this image? Answer with one word."
WORD_QUESTION = "What word is written in this image?"


def solid(path, colour="red", size=(512, 512)):
    Image.new("RGB", size, colour).save(path)
    return path


def word(text):
    picture = Image.new("RGB", (512, 512), "white")
    font = ImageFont.load_default(128)
    ImageDraw.Draw(picture).text((256, 256), text, fill="black", font=font, anchor="mm")
    return picture


def heic(picture, orientation=1):
    """Made in another process, to keep the library that writes HEIC from the one that reads."""
    program = (
        "import io, sys, pillow_heif; from PIL import Image; pillow_heif.register_heif_opener();"
        "picture, exif, out = Image.open(sys.stdin.buffer), Image.Exif(), io.BytesIO();"
        f"exif[0x0112], exif[0x8825] = {orientation}, {{1: 'N'}};"
        "picture.save(out, 'HEIF', exif=exif.tobytes()); sys.stdout.buffer.write(out.getvalue())"
    )
    png = io.BytesIO()
    picture.save(png, "PNG")
    command = [sys.executable, "-c", program]
    return subprocess.run(command, input=png.getvalue(), capture_output=True, check=True).stdout
