"""The panel that fuzzyseg adds to napari, which brings zoom, contrast, brush, polygon, undo and slices."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import napari
import numpy as np
from napari.utils.colormaps import DirectLabelColormap
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QLabel, QProgressBar, QPushButton, QVBoxLayout, QWidget

from fuzzyseg.commands.label.session import Session
from fuzzyseg.errors import InputError
from fuzzyseg.stages.assisted.marks import mark_of, points_of

_HELP = (
    "Click: this is lesion.\nRight-click: this is not.\nShift and drag: a box around it.\n\n"
    "The brush is at the upper left. The four arrows there lead back to clicking."
)
_COLOURS = {"inside": "#56B4E9", "outside": "#D55E00", "box": "white"}
#: A press that moves further than this, in pixels of the screen, is a drag.
_STEADY = 4


class Panel(QWidget):
    def __init__(self, viewer: napari.Viewer, session: Session) -> None:
        super().__init__()
        self.viewer, self.session = viewer, session
        self.title, self.message, self.progress, help_text = QLabel(), QLabel(), QProgressBar(), QLabel(_HELP)
        self.progress.setFormat("%v of %m done")
        self.progress.setMaximum(len(session.entries))
        self.setMaximumWidth(260)
        layout = QVBoxLayout(self)
        for label in (self.title, self.message, help_text):
            label.setWordWrap(True)
            label.setTextFormat(Qt.TextFormat.PlainText)
        for part in (self.title, self.progress, help_text):
            layout.addWidget(part)
        actions: dict[tuple[str, str], Callable[[], None]] = {
            ("Accept", "A"): session.accept,
            ("No lesion", "N"): lambda: session.accept(lesion=False),
            ("Undo the last click", "U"): lambda: session.work.undo(),
            ("Start from nothing", "C"): lambda: session.work.clear(),
            ("Next", "."): lambda: session.go(session.position + 1),
            ("Back", ","): lambda: session.go(session.position - 1),
        }
        for (words, key), action in actions.items():
            layout.addWidget(button := QPushButton(f"{words}    [ {key} ]"))
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.clicked.connect(lambda _=None, action=action: self.act(action))
            viewer.bind_key(key, partial(self._pressed, action), overwrite=True)
        layout.addWidget(self.message)
        layout.addStretch()
        viewer.mouse_drag_callbacks.append(self._clicked)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._keep)
        self._timer.start(1000)
        self._open()

    def _pressed(self, action: Callable[[], None], viewer: napari.Viewer) -> None:
        self.act(action)

    def _keep(self) -> None:
        """The brush changes the mask without a word to this panel."""
        before = self.session.work.is_accepted
        self.session.keep()
        if self.session.work.is_accepted != before:
            self._refresh()

    def act(self, action: Callable[[], None]) -> None:
        work, said = self.session.work, ""
        try:
            action()
        except (InputError, OSError) as error:
            said = str(error)
        if work is not self.session.work:
            self._open()
        self._refresh(said)

    def _open(self) -> None:
        work, viewer = self.session.work, self.viewer
        first, flat = work.exam.cases[0], len(work.mask) == 1
        shown = np.s_[0] if flat else np.s_[:]
        scale = (first.slice_mm or 1, *(first.spacing or (first.aspect, 1)))[flat:]
        viewer.layers.clear()
        viewer.add_image(work.exam.slices[shown], name="scan", scale=scale, interpolation2d="linear")
        colours = DirectLabelColormap(color_dict={0: "transparent", None: "#F0E442"})
        self.mask = viewer.add_labels(
            work.mask[shown], name="mask", scale=scale, colormap=colours, opacity=0.3
        )
        self.points = viewer.add_points(ndim=len(scale), name="clicks", scale=scale)
        self.points.editable = False
        viewer.layers.selection.active = self.mask
        if not flat:
            counts = work.mask.sum(axis=(1, 2))
            viewer.dims.set_current_step(0, int(counts.argmax()) if counts.any() else len(counts) // 2)
        viewer.reset_view()
        self._refresh()

    def _refresh(self, said: str = "") -> None:
        session, work = self.session, self.session.work
        places = [(mark, point) for mark in work.marks for point in points_of([mark])]
        data = np.reshape([((mark.slice or 1) - 1, y, x) for mark, (x, y) in places], (-1, 3))
        self.points.data = data[:, -self.points.ndim :]
        if places:
            self.points.face_color = [_COLOURS[mark.kind] for mark, _ in places]
            self.points.size, self.points.selected_data = max(work.mask.shape[1:]) / 70, set()
        self.mask.refresh()
        changed = "changed; accept it again" if session.folder.row_of(work.entry) else "open"
        state = "done" if session.done[session.position] else changed
        self.title.setText(f"{work.entry.case}\nScan {session.position + 1}: {state}")
        self.progress.setValue(sum(session.done))
        finished = "All scans are done. Close the window to see how to train on them." * all(session.done)
        empty = (
            "" if work.mask.any() else "Nothing is marked." + " U brings the mask back." * work.can_restore
        )
        self.message.setText(said or finished or empty)

    def _clicked(self, viewer: napari.Viewer, event: Any) -> Iterator[None]:
        if viewer.layers.selection.active is not self.mask or self.mask.mode != "pan_zoom":
            return
        pressed, start, button = np.array(event.pos), self._pixel(event), event.button
        boxing = "Shift" in event.modifiers
        viewer.scene.camera.mouse_pan = not boxing
        yield
        while event.type == "mouse_move":
            yield
        viewer.scene.camera.mouse_pan = True
        limits = np.array(self.session.work.mask.shape[:0:-1]) - 1
        number = [start[2] + 1] if len(start) > 2 else []
        if np.abs(event.pos - pressed).max() > _STEADY:
            corners = np.clip([start[:2], self._pixel(event)[:2]], 0, limits).ravel()
            mark = mark_of("box", [*corners, *number]) if boxing else None
        elif ((start[:2] >= 0) & (start[:2] <= limits)).all():
            mark = mark_of("inside" if button == 1 else "outside", [*start[:2], *number])
        else:
            mark = None
        if mark:
            self.act(partial(self.session.work.mark, mark))

    def _pixel(self, event: Any) -> np.ndarray:
        """Its column, its row and, in a volume, its slice."""
        return np.rint(self.mask.world_to_data(event.position)).astype(int)[::-1]


def show(session: Session) -> None:
    """Return when the window is closed."""
    viewer = napari.Viewer(title="fuzzyseg label (research software, not a medical device)")
    viewer.window.add_dock_widget(Panel(viewer, session), name="fuzzyseg", area="right")
    napari.run()
    session.keep()
