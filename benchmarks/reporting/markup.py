"""Tables as CSV, Markdown and LaTeX. Whatever a label holds stays text."""

import re
import unicodedata
from collections.abc import Iterator

import pandas as pd

from acbench.benchmarks.reporting.tables import NUMERIC, Table

_LONGEST_FLOAT = 30  # lines; a longer table must break across pages

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{
        character: "{" + character + "}" for character in "[]*`"
    },  # `\\` would read the first three as options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}
_GREEK = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi
    psi omega"""
_LATEX |= {
    unicodedata.lookup(f"GREEK SMALL LETTER {name.replace('lambda', 'lamda')}"): f"$\\{name}$"
    for name in _GREEK.split()
}


def as_csv(frame: pd.DataFrame) -> str:
    return frame.map(_defuse).to_csv(index=False, float_format="%.10g", lineterminator="\n")


def _defuse(cell: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell) else cell


def as_markdown(table: Table) -> str:
    rule = ["---:" if heading in NUMERIC else "---" for heading in table.columns]
    header, *body = ([_markdown(cell) for cell in line] for line in [tuple(table.columns), *table.lines])
    grid = "\n".join(f"| {' | '.join(line)} |" for line in [header, rule, *body]) if body else "No results."
    footnotes = "\n".join(f"{index}. {_markdown(note)}" for index, note in enumerate(table.footnotes, 1))
    return (
        "\n\n".join(filter(None, [f"**{table.title}.** {_markdown(table.caption)}", grid, footnotes])) + "\n"
    )


def _markdown(text: str) -> str:
    text = re.sub(r"[\\`*_|~$]|\](?=[(\[])", r"\\\g<0>", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def as_latex(table: Table) -> str:
    if not table.lines:
        return f"% {table.title}: no results.\n"
    table = table.narrowed()
    footnotes = [f"({index}) {note}." for index, note in enumerate(table.footnotes, 1)]
    caption = (
        rf"\caption[{table.title}]{{{_latex(' '.join([table.title + '.', table.caption, *footnotes]))}}}"
    )
    compares = "Source" in table.columns  # then each method has many lines
    titles, table = table.sections("Task", "Pool", "Protocol", "Scale", *["Method"] * compares)
    layout = "".join("r" if heading in NUMERIC else "l" for heading in table.columns)
    header, body = " & ".join(map(_latex, table.columns)) + r" \\", list(_latex_lines(titles, table))
    head = [r"\toprule", header, r"\midrule"]
    style = r"\footnotesize\setlength{\tabcolsep}{3.5pt}"
    if len(body) > _LONGEST_FLOAT:
        start = [
            r"% Needs \usepackage{booktabs,longtable}.",
            "{" + style + r"\setlength{\LTcapwidth}{\linewidth}",
            rf"\begin{{longtable}}{{{layout}}}",
        ]
        start += [caption + r" \\", *head, r"\endfirsthead", *head, r"\endhead"]
        end = [r"\end{longtable}}"]
    else:
        start = [r"% Needs \usepackage{booktabs}.", r"\begin{table}", r"\centering", caption, style]
        start += [rf"\begin{{tabular}}{{{layout}}}", *head]
        end = [r"\end{tabular}", r"\end{table}"]
    return "\n".join([*start, *body, r"\bottomrule", *end]) + "\n"


def _latex_lines(titles: list[str], table: Table) -> Iterator[str]:
    for title, line in zip(titles, table.lines, strict=True):
        if title:
            yield rf"\addlinespace\multicolumn{{{len(line)}}}{{l}}{{\textbf{{{_latex(title)}}}}} \\*"
        yield " & ".join(map(_latex_cell, table.columns, line)) + r" \\"


def _latex_cell(heading: str, text: str) -> str:
    """Long text wraps, so that the table fits a page."""
    ems = 16 if heading in ("Method", "Against") else 9
    if heading in NUMERIC or len(text) <= 2 * ems:
        return _latex(text)
    return rf"\parbox[t]{{{ems}em}}{{\raggedright {_latex(text)}\strut}}"


def _latex(text: str) -> str:
    escaped = "".join(_LATEX.get(character) or _within_pdflatex(character) for character in text)
    return re.sub(r"(?<![\w)-])-(?=\d)", "$-$", escaped).replace("--", "-{}-")


def _within_pdflatex(character: str) -> str:
    """pdflatex stops at most characters beyond accented Latin, so those are shown by their code."""
    accented = re.fullmatch(
        "[A-Za-z][\u0300-\u0308\u030a-\u030c\u0327]", unicodedata.normalize("NFD", character)
    )
    known = character.isascii() or character in "ßøØæÆ" or (accented and character <= "\u017f")
    return character if known else f"(U+{ord(character):04X})"
