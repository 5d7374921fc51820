"""A reply's text as pieces, and as a document 600 pixels wide with its formulas typeset."""

import time

from bonsai_desktop.ui.markdown.incremental import GrowingMarkdown
from bonsai_desktop.ui.transcript.document import MessageDocument

# Each has signs that strict CommonMark would take for markup, alone or when it comes twice.
AS_WRITTEN = (
    *("2*3*4 = 24", "a*b*c", "length*width*height", "(a+b)*(c+d)*2", "x**2 + y**2", "2**3**4"),
    *("x*-1*y", "5%*2*n!*3", "2 * 3", "f(x)*g(x)", "長*寬*高", "3米*4米*5米", "π*r*r", "COUNT(*)"),
    *("*.py", "src/**/*.js", "a.*b.*c", "__init__.py", "__name__", "a.__FILE__", "snake_case_name"),
    *(r"C:\Users\me\.config", r"C:\_a_\#b\*.txt", r"D:\My Files (x86)\.git\[id]", r"..\..\_build"),
    *(r"\\server\c$\.ssh", r"\\?\C:\.a", r"%APPDATA%\.app", r"C:\Users\<you>\.ssh", r"src\.env"),
    *(r"C:\\Users\\me", r"\d+\.\d+", "handlers[i](event)", "<std::vector>", "<b>x</b>", '"___"'),
    *("60°*2*3", "3'*4'*5'", "**/*.py", "*.*", "(char*)p", "steps[i]()"),
    *("[1]", "[2, 3]", "[1][2]", "[1](2020)", "[1]: Berg", "[2] (p. 4)"),
)


def pieces(text, whole=True):
    finished, unfinished = GrowingMarkdown().extend(text, whole=whole)
    return finished + unfinished


def streamed(text, step):
    growing, pieces = GrowingMarkdown(), []
    for end in range(step, len(text), step):
        pieces += growing.extend(text[:end], whole=False)[0]
    return [*pieces, *(piece for part in growing.extend(text, whole=True) for piece in part)]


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
