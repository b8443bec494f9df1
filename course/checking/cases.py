"""The sizes at which an answer is tried, and the random inputs of one case."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import torch

from course.checking.symbols import measure
from course.errors import CourseError
from course.language import _

FREE_SIZES = range(2, 10)
ORDINARY_CASES = 4
# What becomes of normal values in the case of each name.
VALUES: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "negative": lambda normal: -20 - 20 * normal.abs(),
    "ties": lambda normal: normal.round() + 0.0,  # the sum turns -0.0 into 0.0
    "large": lambda normal: 100 * normal,
}


@dataclass(frozen=True)
class Sizes:
    """The sizes that each letter may take. Build one with `axes`."""

    free: tuple[str, ...]
    limited: Mapping[str, Sequence[int]]
    edges: Sequence[Mapping[str, int]]
    values: Sequence[str]
    cases: int


def axes(
    free: str = "",
    *,
    edges: Sequence[Mapping[str, int]] = (),
    values: str = "",
    cases: int = ORDINARY_CASES,
    **limited: Sequence[int],
) -> Sizes:
    """Declare an exercise's sizes: `axes("T F", N=range(11, 16), edges=[{"N": 5, "T": 4}])`.

    A free letter takes sizes from 2 to 9, and is also tried at 1 and equal to the other free
    letters. A limited letter takes its own values, in turn if they are few. Each edge is one more
    case, with those sizes fixed. So is each word of `values`: "negative ties large".
    `cases` counts the ordinary ones, of which a slow exercise may want fewer.
    """
    if not VALUES.keys() >= set(values.split()):
        raise CourseError(_("`values` may hold these words: {known}.", known=" ".join(VALUES)))
    return Sizes(tuple(free.split()), limited, edges, values.split(), cases)


@dataclass(frozen=True)
class Case:
    """One trial of an answer. An ordinary case has distinct sizes; `edge` is any other's kind."""

    sizes: Mapping[str, int]
    seed: int
    edge: str = ""  # "sizes", "equal" or a key of VALUES
    fixed: Mapping[str, int] = field(default_factory=dict)  # the sizes that make it an edge

    @property
    def values(self) -> str:
        return self.edge if self.edge in VALUES else ""


def _different_sizes(spec: Sizes, rng: random.Random, turn: int) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for letter, allowed in spec.limited.items():
        unused = [size for size in allowed if size not in sizes.values()]
        few = len(allowed) <= ORDINARY_CASES
        sizes[letter] = allowed[turn % len(allowed)] if few else rng.choice(unused or allowed)
    spare = [size for size in range(2, 30) if size not in sizes.values()]
    # The first case is the smallest, because it is the one that feedback shows.
    pool = spare[: len(spec.free) if turn == 0 else len(FREE_SIZES)]
    return dict(zip(spec.free, rng.sample(pool, len(spec.free)))) | sizes


def plan_cases(spec: Sizes, seed: int) -> list[Case]:
    """All sizes different, then each free axis at size one, then equal sizes, edges and values."""
    rng = random.Random(seed)
    ordinary = [_different_sizes(spec, rng, turn) for turn in range(spec.cases)]
    special: list[tuple[Mapping[str, int], str]] = [({letter: 1}, "sizes") for letter in spec.free]
    if len(spec.free) > 1:
        special.append((dict.fromkeys(spec.free, 3), "equal"))
    special += [(edge, "sizes") for edge in spec.edges]
    cases = [Case(sizes, rng.getrandbits(31)) for sizes in ordinary] + [
        Case({**ordinary[0], **fixed}, rng.getrandbits(31), edge, fixed) for fixed, edge in special
    ]
    # The largest sizes give ties and zeros the most places to turn up in.
    largest = max(ordinary, key=lambda sizes: sum(sizes.values()))
    return cases + [Case(largest, rng.getrandbits(31), kind) for kind in spec.values]


@dataclass
class Draw:
    """Makes one case's inputs. `draw.B` is a size; torch's generator is already seeded."""

    sizes: Mapping[str, int]
    rng: random.Random
    _made: list[tuple[torch.Tensor, str]] = field(default_factory=list)
    values: str = ""  # a key of VALUES, in a case that tries unusual ones

    def __getattr__(self, letter: str) -> int:
        if letter not in self.sizes:
            raise AttributeError(letter)
        return self.sizes[letter]

    def named(self, tensor: torch.Tensor, axes: str) -> torch.Tensor:
        """Remember a tensor's axes, so that feedback can name them."""
        self._made.append((tensor, axes))
        return tensor

    def randn(self, axes: str) -> torch.Tensor:
        """Float32 values with these axes, normal unless the case says otherwise."""
        normal = torch.randn(measure(axes, self.sizes))
        return self.named(VALUES[self.values](normal) if self.values else normal, axes)

    def integers(self, axes: str, low: int, high: int) -> torch.Tensor:
        """int64 values from low up to, but not including, high."""
        return self.named(torch.randint(low, high, measure(axes, self.sizes)), axes)

    def axes_of(self, value: object) -> str | None:
        return next((axes for tensor, axes in self._made if tensor is value), None)
