"""Stands for a person at the real window of `fuzzyseg label`: run it with the command's arguments, under a display.

It works through the steps in the environment's STEPS with mouse and keys, and then ends the process without closing
anything, as a crash would. A step is a key, or `["left" | "right" | "brush", x, y]`, or `["box", x0, y0, x1, y1]`, or
`["picture", file]`. After each, it prints the scan's name and the size of its mask.
"""

import json
import os
import sys

import napari
from qtpy.QtCore import QPoint, Qt, QTimer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QOpenGLWidget

from fuzzyseg.cli import main


def work_through(steps):
    viewer = napari.current_viewer()
    panel = viewer.window.dock_widgets["fuzzyseg"]
    canvas = max(panel.window().findChildren(QOpenGLWidget), key=lambda widget: widget.width())
    panel.window().resize(1300, 800)
    QTest.qWait(200)
    viewer.reset_view()

    def on_screen(x, y):
        camera, scale = viewer.scene.camera, panel.mask.scale
        offsets = ((at * scale[axis] - camera.center[axis]) * camera.zoom for at, axis in ((x, -1), (y, -2)))
        return canvas.rect().center() + QPoint(*map(round, offsets))

    for step in steps:
        kind, *at = step
        if isinstance(step, str):
            QTest.keyClick(canvas, step)
        elif kind == "picture":
            QTest.qWait(300)
            viewer.screenshot(at[0], canvas_only=False, flash=False)
        else:
            button = Qt.MouseButton.RightButton if kind == "right" else Qt.MouseButton.LeftButton
            held = Qt.KeyboardModifier.ShiftModifier if kind == "box" else Qt.KeyboardModifier.NoModifier
            panel.mask.mode = "paint" if kind == "brush" else "pan_zoom"
            QTest.mousePress(canvas, button, held, on_screen(*at[:2]))
            QTest.mouseRelease(canvas, button, held, on_screen(*at[-2:]))
        QApplication.processEvents()
        print(
            "STEP",
            json.dumps([panel.session.work.entry.case, int(panel.mask.data.sum()), panel.message.text()]),
        )
    QTest.qWait(1200)


def then_crash():
    try:
        work_through(json.loads(os.environ["STEPS"]))
    except Exception:
        sys.excepthook(*sys.exc_info())
    sys.stdout.flush()
    os._exit(9)


if __name__ == "__main__":
    application = QApplication([])
    run = napari.run
    napari.run = lambda: (QTimer.singleShot(0, then_crash), run())
    sys.exit(main(sys.argv[1:]))
