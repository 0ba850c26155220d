"""Border titles that are redrawn only when they change."""

from textual.content import Content
from textual.widget import Widget


class Titled(Widget):
    _titled_as: object = None

    def set_titles(self, title: Content | None, caption: str) -> None:
        """Set the border's title and caption if they differ. Textual would redraw even for the same ones."""
        look = title and (title.plain, title.spans), caption
        if look != self._titled_as:
            self._titled_as = look
            self.border_title, self.border_subtitle = title, Content(caption)
