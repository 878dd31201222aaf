"""A table as LaTeX that needs only booktabs, and fits the narrowest standard page in type of 8 points."""

import math
import re
from collections.abc import Iterator

from fuzzyseg.evaluation.layout import GAP, Column, Printed, split_figure, tail_of, text_width

#: The text of the class `article` at 10 points, and the lines of a table that fit it beside a caption.
_WIDTH, _LINES = 345, 42
_ESCAPES = {
    **{
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "[": "{[}",
        "*": "{*}",
    },
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
}
#: A long name may break after these, and else after so many letters.
_BREAK = re.compile(r"\S{1,11}?[\[,=/_.-](?=\D\S{2})|[A-Z]{5}(?=\S{3})|\S{12}(?=\S{3})")


def latex_text(text: str) -> str:
    def breakable(word: str) -> str:
        pieces = filter(None, _BREAK.sub("\\g<0>\0", word).split("\0")) if text_width(word) > 60 else [word]
        return r"\allowbreak{}".join(piece.translate(str.maketrans(_ESCAPES)) for piece in pieces)

    return " ".join(map(breakable, text.split()))


def to_latex(table: Printed, experiment: str) -> str:
    """A wide table is set in parts, one below the other, and a long one goes on in further floats."""
    floats, lines = [list[str]()], 0.0
    for part, height in _tabulars(table):
        if floats[-1] and lines + height > _LINES:
            floats.append([])
            lines = 0
        floats[-1].append(part)
        lines += height + 1
    label, texts = re.sub(r"[^A-Za-z0-9-]+", "-", f"{experiment}-{table.name}"), []
    for number, parts in enumerate(floats):
        caption = rf"\caption{{{latex_text(f'{table.title}. {table.caption}')}}}\label{{tab:{label}}}"
        if number:
            caption = rf"\addtocounter{{table}}{{-1}}\caption[]{{{latex_text(table.title)}, continued.}}"
        texts += [
            r"\begin{table}[htbp]",
            caption,
            rf"\centering\fontsize{{8}}{{9.6}}\selectfont\setlength{{\tabcolsep}}{{{GAP // 2}pt}}\smallskip",
            "\n\\par\\medskip\n".join(parts),
            r"\end{table}",
            # LaTeX holds only so many waiting floats.
            *[r"\clearpage"] * (number % 10 == 9),
        ]
    return "\n".join([*texts, ""])


def _tabulars(table: Printed) -> Iterator[tuple[str, float]]:
    """Each with its height in lines. The name of a dataset, or of its part, is a row of its own, above its rows."""
    grouping, columns = ([one for one in table.columns if one.group == group] for group in (True, False))
    groups = [
        ", ".join(f"{one.heading}: {one.cells[row]}".removeprefix("Dataset: ") for one in grouping)
        for row in range(len(table.published))
    ]
    for part in table.parts(_WIDTH + GAP, columns):
        widths = _widths(part)
        head = max(_lines(column.heading, width) for column, width in zip(part, widths, strict=True)) + 2
        tails = [max(map(tail_of, column.cells), key=text_width) if column.figures else "" for column in part]
        rows, height, group = list[str](), float(head), None
        for number in table.rows_of(part):
            own, cells = groups[number], [column.cells[number] for column in part]
            tall = max(
                1 + ("(" in cell) if column.figures else _lines(cell, width)
                for cell, column, width in zip(cells, part, widths, strict=True)
            )
            if rows and height + tall > _LINES:
                yield _tabular(part, widths, rows), height
                rows, height, group = [], head, None
            if own != group:
                rows += [r"\addlinespace"] * bool(rows)
                span = sum(widths) + GAP * (len(part) - 1)
                words = rf"\raggedright\itshape {latex_text(own)}"
                name = rf"\multicolumn{{{len(part)}}}{{@{{}}p{{{span}pt}}@{{}}}}{{{words}}}\\"
                rows += [name] * bool(own)
                height, group = height + 0.6 + _lines(own, span), own
            rows.append(" & ".join(map(_cell, cells, part, tails, strict=True)) + r" \tabularnewline")
            height += tall
        yield _tabular(part, widths, rows), height


def _widths(part: list[Column]) -> list[int]:
    """Where even one column is too wide beside the names, the text columns give way."""
    widths = [math.ceil(column.width) for column in part]
    text = sum(width for width, column in zip(widths, part, strict=True) if not column.figures)
    excess = max(sum(widths) + GAP * (len(part) - 1) - _WIDTH, 0)
    return [
        width if column.figures else width * (text - excess) // text
        for width, column in zip(widths, part, strict=True)
    ]


def _lines(text: str, width: float) -> int:
    return math.ceil(text_width(text) / width * (1.15 if text_width(text) > width else 1))


def _side(column: Column) -> str:
    return r"\raggedleft " if column.figures else r"\raggedright "


def _cell(text: str, column: Column, tail: str) -> str:
    if not (column.figures and text):
        return _side(column) + latex_text(text)
    value, interval = (re.sub(r"(?<!e)-(?=\d)", "$-$", part) for part in split_figure(text))
    # Blanks of the missing digits' width put the decimal points below each other.
    blank = "" if value.isalpha() else tail[len(tail_of(text)) :]
    return (
        _side(column)
        + value
        + rf"\phantom{{{blank}}}" * bool(blank)
        + rf"\\\mbox{{{interval}}}" * bool(interval)
    )


def _tabular(part: list[Column], widths: list[int], rows: list[str]) -> str:
    headings = (
        rf"\parbox[b]{{\linewidth}}{{{_side(one)}\strut {latex_text(one.heading)}\strut}}" for one in part
    )
    return "\n".join(
        [
            rf"\begin{{tabular}}{{@{{}}{''.join(f'p{{{width}pt}}' for width in widths)}@{{}}}}",
            r"\toprule",
            " & ".join(headings) + r" \\",
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}",
        ]
    )
