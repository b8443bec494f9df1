"""`course mutate`: make small changes to each solution, and find those that the checker misses."""

import _thread
import ast
import copy
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from course.checking import Exercise
from course.checking.judging import Judge
from course.packs import cells, verifying
from course.packs.pack import Pack

_PAIRS = [
    (ast.Add, ast.Sub),
    (ast.Mult, ast.FloorDiv),
    (ast.Div, ast.Mult),
    (ast.BitAnd, ast.BitOr),
    (ast.And, ast.Or),
    (ast.Lt, ast.LtE),
    (ast.Gt, ast.GtE),
    (ast.Eq, ast.NotEq),
]
_SWAPS: dict[type, type] = {b: a for a, b in _PAIRS} | dict(_PAIRS)


@dataclass(frozen=True)
class MutationRun:
    exercise: Exercise
    tried: int
    survivors: list[str]

    @property
    def unexplained(self) -> list[str]:
        return [label for label in self.survivors if label not in self.exercise.harmless]

    @property
    def outdated(self) -> list[str]:
        return [label for label in self.exercise.harmless if label not in self.survivors]


def _replacements(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.Constant(value=bool(truth)):
            yield ast.Constant(not truth)
        case ast.Constant(value=int(whole)):
            yield from (ast.Constant(whole + 1), ast.Constant(whole - 1))
        case ast.BinOp(left, op, right) if type(op) in _SWAPS:
            yield ast.BinOp(left, _SWAPS[type(op)](), right)
        case ast.BoolOp(op, values):
            yield ast.BoolOp(_SWAPS[type(op)](), values)
        case ast.Compare(left, [op], comparators) if type(op) in _SWAPS:
            yield ast.Compare(left, [_SWAPS[type(op)]()], comparators)
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.Call(function, arguments, keywords):
            if isinstance(function, ast.Attribute):
                yield function.value
            yield from arguments[:1]
            for keyword in keywords:
                yield ast.Call(function, arguments, [k for k in keywords if k is not keyword])
        case ast.Expr(ast.Call()) | ast.AugAssign() | ast.Assign():
            yield ast.Pass()


def _mutants(definition: ast.stmt) -> Iterator[tuple[str, str]]:
    """Each changed definition's source, with the first line that differs as its label."""
    original = ast.unparse(definition).splitlines()
    for node in ast.walk(definition):
        for replacement in _replacements(node):
            # Told that the node has been copied already, deepcopy puts the replacement there.
            source = ast.unparse(copy.deepcopy(definition, {id(node): replacement}))
            changed = (pair for pair in zip(original, source.splitlines()) if pair[0] != pair[1])
            for old, new in changed:
                yield new.strip() if new.strip() != "pass" else f"# {old.strip()}", source
                break


def _survives(source: str, names: dict[str, Any], judge: Judge, seconds: float) -> bool:
    alarm = threading.Timer(seconds, _thread.interrupt_main)
    alarm.start()
    try:
        exec(source, names)
        return judge.accepts(names[judge.exercise.id])
    except Exception:
        return False
    except KeyboardInterrupt:
        if not alarm.finished.wait(0.1):
            raise  # the author's own Ctrl-C
        return False
    finally:
        alarm.cancel()


def mutate(pack: Pack, number: int) -> Iterator[MutationRun]:
    names = verifying.definitions(pack, "solutions", number)
    code = verifying.code_of(pack, "solutions", number)
    last = {node.name: node for node in code if isinstance(node, cells.Definition)}
    for exercise in pack.chapter(number).exercises:
        judge, started = Judge(exercise), time.monotonic()
        judge.accepts(names[exercise.id])
        patience = 5 + 20 * (time.monotonic() - started)
        mutants = list(_mutants(last[exercise.id]))
        alive = [label for label, text in mutants if _survives(text, dict(names), judge, patience)]
        yield MutationRun(exercise, len(mutants), list(dict.fromkeys(alive)))
