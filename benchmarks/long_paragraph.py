"""What opening one paragraph of 200 KB costs beside one of 20 KB, and what streaming costs.

Run it with `python -m benchmarks.long_paragraph`. Times are the processor's, the best of three.
"""

import os
import random
import time

from benchmarks.texts import WORDS, long_reply, sentence
from bonsai_desktop.markdown.inline import runs_of
from bonsai_desktop.ui.app.launch import create_application
from bonsai_desktop.ui.transcript.document import MessageDocument

WIDTH = 720
# About what arrives between two frames.
STREAMED_AT_ONCE = 20
# What follows each sentence.
KINDS = {
    "Plain": lambda dice: " ",
    "With bold and code": lambda dice: f" The **{dice.choice(WORDS)}** has `x` in it. ",
    "A sentence a line": lambda dice: "\n",
}


def paragraph(size, joint):
    dice, text = random.Random(size), ""
    while len(text) < size:
        text += sentence(dice) + joint(dice)
    return text


def open_stored(text):
    document, arrived = MessageDocument(markdown=True), False
    while not arrived:
        arrived = document.advance(text, whole=True)
        document.fit(WIDTH)
        document.height()


def stream(text):
    document = MessageDocument(markdown=True)
    for end in range(0, len(text), STREAMED_AT_ONCE):
        document.advance(text[:end], whole=False)
        document.fit(WIDTH)
        document.height()


def milliseconds(work, text):
    times = []
    for _ in range(3):
        runs_of.cache_clear()
        began = time.thread_time()
        work(text)
        times.append(1_000 * (time.thread_time() - began))
    return min(times)


def main():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    _app = create_application()
    print("| Paragraph | 20 KB | 200 KB | Ratio |\n| --- | --: | --: | --: |")
    for name, joint in KINDS.items():
        small, large = (milliseconds(open_stored, paragraph(n, joint)) for n in (20_000, 200_000))
        print(f"| {name} | {small:.0f} ms | {large:.0f} ms | {large / small:.1f} |")
    print(f"\nStreaming a mixed reply of 30 KB: {milliseconds(stream, long_reply()):.0f} ms")


if __name__ == "__main__":
    main()
