"""A reply's text as pieces, and as a document 600 pixels wide with its formulas typeset."""

import time

from bonsai_desktop.ui.markdown.incremental import GrowingMarkdown
from bonsai_desktop.ui.transcript.document import MessageDocument


def pieces(text, whole=True):
    finished, unfinished = GrowingMarkdown().extend(text, whole=whole)
    return finished + unfinished


def document(*stages):
    result = MessageDocument(markdown=True)
    result.fit(600)
    for stage in stages[:-1]:
        result.advance(stage, whole=False)
        result.fit(600)
        result.height()
    while not result.advance(stages[-1], whole=True):
        pass
    while result.awaits_formulas:
        time.sleep(0.001)
        result.take_formulas()
    result.fit(600)
    return result
