"""Boxes on a page, and the page as it is shown."""

from typing import Any, NamedTuple


class Box(NamedTuple):
    """In points. The vertical axis points down, so these are a PDF's own heights negated."""

    left: float
    top: float
    right: float
    bottom: float

    def turned(self, quarters: int) -> "Box":
        """Where it lies after so many clockwise quarter turns about the origin."""
        left, top, right, bottom = self
        for _ in range(quarters % 4):
            left, top, right, bottom = -bottom, left, -top, right
        return Box(left, top, right, bottom)

    def mirrored(self) -> "Box":
        return Box(-self.right, self.top, -self.left, self.bottom)

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom


def box_of(left: float, bottom: float, right: float, top: float) -> Box:
    """From a rectangle as a PDF gives it."""
    return Box(min(left, right), -max(top, bottom), max(left, right), -min(top, bottom))


def around(boxes: list[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def shares(page: Any, box: Box) -> Box:
    """In shares of the page as it is drawn: cropped and rotated."""
    quarters = page.get_rotation() // 90
    whole, box = box_of(*page.get_bbox()).turned(quarters), box.turned(quarters)
    width, height = whole.right - whole.left, whole.bottom - whole.top
    left, right = (min(max((x - whole.left) / width, 0), 1) for x in (box.left, box.right))
    top, bottom = (min(max((y - whole.top) / height, 0), 1) for y in (box.top, box.bottom))
    return Box(left, top, right, bottom)
