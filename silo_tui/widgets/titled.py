"""Words on a border."""

from textual.content import Content
from textual.widget import Widget


class Titled(Widget):
    _titled_as: object = None

    def entitle(self, title: Content | None, caption: str) -> None:
        """Textual redraws a widget whenever a title is set, even the same one."""
        look = title and (title.plain, title.spans), caption
        if look != self._titled_as:
            self._titled_as = look
            self.border_title, self.border_subtitle = title, Content(caption)
