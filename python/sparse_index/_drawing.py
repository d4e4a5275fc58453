"""An answer's first rows, for a terminal or a notebook."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import islice
from typing import Any

SHOWN_ROWS = 60
DRAWN = ["returned", "conversions", "sum", "users"]
BAR = "background:linear-gradient(90deg,#4c8fd655 {0:.1f}%,transparent {0:.1f}%);min-width:12em"

Rows = Iterable[Mapping[str, Any]]


def as_text(types: Mapping[str, str], rows: Rows, count: int, notes: Sequence[str]) -> str:
    lines = [[_text(name) for name in types]]
    lines += [[_text(value) for value in row.values()] for row in islice(rows, SHOWN_ROWS)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    pads = [str.ljust if kind in ("text", "date") else str.rjust for kind in types.values()]
    table = [
        "  ".join(pad(cell, width) for pad, cell, width in zip(pads, line, widths, strict=True))
        for line in lines
    ]
    return "\n".join([*table, *map(_text, _footer(count, notes))])


def as_html(types: Mapping[str, str], rows: Rows, count: int, notes: Sequence[str]) -> str:
    """The main figure has a bar behind it."""
    shown = list(islice(rows, SHOWN_ROWS))
    drawn = next((name for name in DRAWN if any(row.get(name) for row in shown)), "")
    largest = max((abs(row[drawn] or 0) for row in shown if drawn), default=1)

    def cell(tag: str, name: str, value: Any) -> str:
        style = "text-align:left" if types[name] in ("text", "date") else "text-align:right"
        if tag == "td" and name == drawn and len(shown) > 1:
            style += ";" + BAR.format(100 * abs(value or 0) / largest)
        # Notebooks would take text between dollar signs for mathematics.
        text = escape(_text(value)).replace("$", "<span>$</span>")
        return f'<{tag} style="{style}">{text}</{tag}>'

    head = "".join(cell("th", name, name) for name in types)
    body = "".join(f"<tr>{''.join(cell('td', *it) for it in row.items())}</tr>" for row in shown)
    footer = "".join(f"<p><small>{escape(line)}</small></p>" for line in _footer(count, notes))
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{footer}"


def _footer(count: int, notes: Sequence[str]) -> list[str]:
    return [f"The first {SHOWN_ROWS} of {count:,} rows."] * (count > SHOWN_ROWS) + list(notes)


def _text(value: Any) -> str:
    if isinstance(value, int | float):
        return f"{round(value, 6) or value:,}"
    text = "" if value is None else str(value)
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in text)
