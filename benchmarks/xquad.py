"""XQuAD, by Artetxe, Ruder and Yogatama (CC BY-SA 4.0), as documents and questions."""

import json
import random
import re
import textwrap
from typing import NamedTuple

from tests.support.pdf_pages import drawn, text

LANGUAGES = {"en": "English", "de": "German", "zh": "Chinese"}
PAGE_WORDS = 500


class Question(NamedTuple):
    text: str
    article: int
    # Of the answer in its article, by `place`.
    start: int
    end: int


def file_of(xquad, language):
    return xquad / f"xquad.{language}.json"


def place(before):
    """Blanks are not counted, since a reader may change them."""
    return len(bare(before))


def bare(words):
    return re.sub(r"[\s\ufeff]", "", words)


def read(xquad, language):
    """The articles and the questions, which are in the same order in every language."""
    articles, questions = [], []
    for number, article in enumerate(json.loads(file_of(xquad, language).read_bytes())["data"]):
        so_far = ""
        for paragraph in article["paragraphs"]:
            for asked in paragraph["qas"]:
                answer = asked["answers"][0]
                start = place(so_far + paragraph["context"][: answer["answer_start"]])
                end = start + place(answer["text"])
                questions.append(Question(asked["question"], number, start, end))
            so_far += paragraph["context"] + "\n\n"
        articles.append(so_far)
    return articles, questions


class Prose:
    """Any number of pages, each of the English articles' sentences drawn by chance."""

    def __init__(self, xquad):
        articles, questions = read(xquad, "en")
        self.questions = [question.text for question in questions]
        # The PDFs' font has no other letters.
        latin = " ".join(articles).encode("cp1252", "ignore").decode("cp1252")
        self._sentences = [each.split() for each in re.split(r"(?<=[a-z]{2}\.)\s+", latin)]
        self._dice = random.Random(5)

    def page(self):
        words = []
        while len(words) < PAGE_WORDS:
            words += self._dice.choice(self._sentences)
        return " ".join(words[:PAGE_WORDS]).rstrip(".,") + "."

    def text(self, pages):
        return "\n\n".join(self.page() for _ in range(pages)).encode()

    def pdf(self, pages):
        wrapped = (textwrap.wrap(self.page(), 95) for _ in range(pages))
        return drawn(
            *([text(72, 72 + 15 * n, line) for n, line in enumerate(lines)] for lines in wrapped)
        )
