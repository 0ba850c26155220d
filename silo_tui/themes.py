"""The colour themes. Panes use style names such as "good" and "muted", and the theme gives their colours."""

from rich.style import Style
from rich.theme import Theme as RichTheme
from textual.color import Color
from textual.theme import Theme

THEMES = [
    Theme(
        name="silo-dark",
        primary="#6ea8fe",
        secondary="#56c8d8",
        accent="#c79bf2",
        success="#4cc27a",
        warning="#e5b045",
        error="#f2635f",
        foreground="#d7dce4",
        background="#14171d",
        surface="#1b1f27",
        panel="#232935",
    ),
    Theme(
        name="silo-light",
        primary="#1f63d6",
        secondary="#0b8794",
        accent="#8a42d6",
        success="#1c9448",
        warning="#c27c00",
        error="#d92f2b",
        foreground="#20242b",
        background="#fbfbfa",
        surface="#f1f2f3",
        panel="#e4e7eb",
        dark=False,
    ),
]

_STYLE_VARIABLES = {
    "good": "text-success",
    "bad": "text-error",
    "warn": "text-warning",
    "name": "text-primary",
    "string": "text-secondary",
    "literal": "text-accent",
}


def named_styles(variables: dict[str, str]) -> RichTheme:
    background, foreground = Color.parse(variables["background"]), Color.parse(variables["foreground"])
    primary = Color.parse(variables["primary"])
    styles = {name: Style(color=Color.parse(variables[key]).rich_color) for name, key in _STYLE_VARIABLES.items()}
    if background.ansi is None:
        styles["muted"] = Style(color=background.blend(foreground, 0.62).rich_color)
        styles["cursor"] = Style(bgcolor=background.blend(primary, 0.26).rich_color)
        styles["resting"] = Style(bgcolor=background.blend(foreground, 0.09).rich_color)
    else:  # The terminal's own colours cannot be blended.
        styles |= {"muted": Style(dim=True), "cursor": Style(reverse=True), "resting": Style(bold=True)}
    return RichTheme(styles)
