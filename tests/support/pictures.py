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
