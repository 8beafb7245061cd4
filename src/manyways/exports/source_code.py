"""A controller as source code with no dependencies, from the templates beside this file."""

import ast
import re
import textwrap
from collections.abc import Iterable
from pathlib import Path

import jinja2
import numpy as np

from manyways.exports.formulas import FORMULAS, needed
from manyways.exports.neuron_list import circuit_of
from manyways.exports.usage_notes import legend_of, literal
from manyways.neat.network import Network

_WIDTH = 100
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Lt: "<", ast.Eq: "=="}


def source_code(network: Network, language: str, name: str) -> str:
    """`language` is "js" or "cs". The class is called after `name`."""
    text = Path(__file__).with_name(f"controller.{language}.jinja").read_text("utf-8")
    environment = jinja2.Environment(
        trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"literal": literal, "listed": _listed}
    circuit = circuit_of(network)
    used = needed({neuron.activation for neuron in circuit.neurons})
    return environment.from_string(text).render(
        name=_class_name(name, text),
        formulas={each: list(map(_code, FORMULAS[each])) for each in used},
        legend=legend_of(network),
        circuit=circuit,
    )


def _code(node: ast.AST) -> str:
    """In both languages. They compute in doubles, so `f` rounds each result to float32."""
    match node:
        case ast.Assign([name], value):
            return f"{_code(name)} = {_code(value)}"
        case ast.Expr(value):
            return _code(value)
        case ast.Constant(int() | float() as number):
            return repr(float(np.float32(number))).removesuffix(".0")
        case ast.UnaryOp(_, operand):
            return f"-{_code(operand)}"
        case ast.BinOp(left, sign, right):
            return f"f({_code(left)} {_SIGNS[type(sign)]} {_code(right)})"
        case ast.IfExp(ast.Compare(left, [sign], [right]), yes, no):
            test = f"{_code(left)} {_SIGNS[type(sign)]} {_code(right)}"
            return f"{test} ? {_code(yes)} : {_code(no)}"
        case ast.Call(function, operands):
            return f"{_code(function)}({', '.join(map(_code, operands))})"
    return ast.unparse(node)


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
