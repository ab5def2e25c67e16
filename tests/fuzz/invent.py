"""Makes the program for an op and a seed."""

import numpy as np

from tests.fuzz.corpus import Corpus
from tests.fuzz.dice import Dice
from tests.fuzz.generators import GENERATORS
from tests.fuzz.program import Program, Step
from tests.fuzz.resizing import vary_rank, vary_size, vary_sparsity
from tests.fuzz.safety import is_safe
from tests.fuzz.variations import (
    Draft,
    vary_attr,
    vary_data,
    vary_dtype,
    vary_integers,
    vary_list_length,
)
from tests.fuzz.window_generators import WINDOW_GENERATORS

# In this order, each with its probability. Elements come last, so that they suit the new types.
_VARIATIONS = [
    (vary_dtype, 0.4),
    (vary_list_length, 0.3),
    (vary_rank, 0.15),
    (vary_size, 0.5),
    (vary_size, 0.25),
    (vary_sparsity, 0.85),
    (vary_attr, 0.3),
    (vary_attr, 0.1),
    (vary_integers, 0.3),
    (vary_data, 1),
]


def calls(step: Step, op: str) -> bool:
    return step.op == op or op in step.function_ops()


@np.errstate(all="ignore")
def invent(corpus: Corpus, op: str, seed: int) -> Program:
    dice = Dice(f"{op} {seed}")
    generator = GENERATORS.get(op) or WINDOW_GENERATORS.get(op)
    if generator is not None and dice.chance(0.6):
        return corpus.with_matches([generator(op, dice)])
    while True:
        sources = (dice.chance(0.05) and corpus.invalid.get(op)) or corpus.valid[op]
        draft = Draft(corpus.with_matches(dice.choice(sources)), 0, dice, corpus)
        steps = range(len(draft.program))
        own_steps = [index for index in steps if calls(draft.program[index], op)]
        for vary, probability in _VARIATIONS:
            if dice.chance(probability):
                draft.focus = dice.choice(own_steps if dice.chance(0.75) else steps)
                vary(draft)
        if is_safe(draft.program):
            return draft.program
