"""A controller as source code with no dependencies, from the templates beside this file."""

import re
import textwrap
from collections.abc import Iterable
from pathlib import Path

import jinja2

from manyways.exports.formulas import FORMULAS
from manyways.exports.neuron_list import circuit_of
from manyways.exports.usage_notes import legend_of, literal
from manyways.neat.network import Network

_WIDTH = 100


def source_code(network: Network, language: str, name: str) -> str:
    """`language` is "js" or "cs". The class is called after `name`."""
    text = Path(__file__).with_name(f"controller.{language}.jinja").read_text("utf-8")
    environment = jinja2.Environment(
        trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"literal": literal, "listed": _listed}
    circuit = circuit_of(network)
    used = sorted({neuron.activation for neuron in circuit.neurons})
    return environment.from_string(text).render(
        name=_class_name(name, text),
        formulas={each: _expression(FORMULAS[each], language) for each in used},
        legend=legend_of(network),
        circuit=circuit,
    )


def _expression(formula: str, language: str) -> str:
    def call(found: re.Match[str]) -> str:
        function = found[0].capitalize() if language == "cs" else found[0]
        return "clamp" if found[0] == "clamp" else f"Math.{function}"

    formula = re.sub(r"(.+) if (.+) else (.+)", r"\2 ? \1 : \3", formula)
    return re.sub(r"[a-z]+(?=\()", call, formula)


def _class_name(name: str, template: str) -> str:
    """Capitals keep it clear of keywords, and an ending of the names that the code itself uses."""
    name = "".join(word[0].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", name))
    if not name[:1].isalpha():
        return f"Controller{name}"
    code = re.sub(r'//.*|/\*\*.*|".*"', "", template)
    return f"{name}Controller" if name in re.findall(r"\w+", code) else name


def _listed(items: Iterable[object], indent: int) -> str:
    """With commas, on lines of their own if they are many. An item is never broken."""
    words = [str(item).replace(" ", "\0") for item in items]
    text, margin = ", ".join(words), " " * indent
    if len(text) > _WIDTH // 2:
        options = {"break_long_words": False, "break_on_hyphens": False}
        lines = textwrap.wrap(text, _WIDTH - indent, **options)  # type: ignore[arg-type]
        text = "".join(f"\n{margin}{line}" for line in lines) + "\n" + margin[2:]
    return text.replace("\0", " ")
