"""The whole report as one self-contained web page."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from acbench.benchmarks.reporting.drawing import Picture
from acbench.benchmarks.reporting.published import Source
from acbench.benchmarks.reporting.rows import Row, command
from acbench.benchmarks.reporting.tables import NUMERIC, Table
from acbench.benchmarks.reporting.wording import literal, plural


def as_html(tables: dict[str, Table], pictures: list[Picture], rows: list[Row], sources: list[Source]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    sizes = {
        "method": len({row.method for row in rows}),
        "task": len({row.record.env for row in rows}),
        "run": sum(len(row.runs) for row in rows),
    }
    return templates.get_template("index.html").render(
        summary=", ".join(plural(amount, noun) for noun, amount in sizes.items()),
        tables=tables,
        numeric=NUMERIC,
        pictures=pictures,
        recipes=[_recipe(row) for row in rows],
        sources=sources,
    )


def _recipe(row: Row) -> dict[str, Any]:
    records = [run.record for run in row.runs]
    used: dict[str, set[str]] = {}
    for record in records:
        facts = record.model_dump(
            include={"backend", "precision", "threads", "hardware", "commit", "imported_from"}
        )
        for name, value in (facts | record.versions).items():
            if value is not None:
                used.setdefault(name, set()).add(str(value))
    return {
        "title": f"{row.record.env}: {row.method}",
        "commands": "\n".join(filter(None, map(command, records))),
        "settings": {key: literal(value) for key, value in sorted(row.record.settings.items())},
        "used": {name: "; ".join(sorted(values)) for name, values in used.items()},
        "notes": [f"Seed {record.seed}: {note}" for record in records for note in record.notes],
    }
