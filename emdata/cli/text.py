"""Results as plain text. Nothing here reads markup, so users' names print as they are."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len


def table(rows: Iterable[Sequence[object]], right: Sequence[int] = ()) -> str:
    """Indented, aligned columns. Those numbered in `right` align to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def pad(column: int, cell: str) -> str:
        space = " " * (widths[column] - cell_len(cell))
        return space + cell if column in right else cell + space

    return "\n".join(
        ("  " + "  ".join(pad(*cell) for cell in enumerate(row))).rstrip() for row in cells
    )
