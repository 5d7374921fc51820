"""A small window from which a file can be dragged, as from a file manager."""

import sys

from PySide6.QtCore import QMimeData, QUrl
from PySide6.QtGui import QDrag
from PySide6.QtWidgets import QApplication, QWidget


class Source(QWidget):
    def paintEvent(self, event):  # noqa: N802
        print("shown", flush=True)

    def mousePressEvent(self, event):  # noqa: N802
        data, drag = QMimeData(), QDrag(self)
        data.setUrls([QUrl.fromLocalFile(sys.argv[1])])
        drag.setMimeData(data)
        drag.exec()


app = QApplication([])
source = Source()
source.setGeometry(1450, 850, 100, 100)
source.show()
app.exec()
