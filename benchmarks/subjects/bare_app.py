"""The least that a Textual app with a tree and a table can be."""

from textual.app import App, ComposeResult
from textual.widgets import DataTable, Tree


class Bare(App[None]):
    def compose(self) -> ComposeResult:
        tree, table = Tree[None]("bare tree"), DataTable[str]()
        table.add_column("column")
        table.add_row("bare table")
        yield from (tree, table)


Bare().run()
