"""Another program's window: blue with a red patch. It prints the keys that it gets."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QApplication, QWidget

PLACE, PATCH = QRect(100, 100, 400, 300), QRect(100, 100, 120, 80)


class Other(QWidget):
    def paintEvent(self, event):  # noqa: N802
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.blue)
            painter.fillRect(PATCH, Qt.GlobalColor.red)

    def keyPressEvent(self, event):  # noqa: N802
        print(event.text(), end="", flush=True)


if __name__ == "__main__":
    app = QApplication([])
    other = Other()
    other.setGeometry(PLACE)
    other.show()
    app.processEvents()
    print(other.winId(), flush=True)
    app.exec()
