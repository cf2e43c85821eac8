"""Made-up cells, to drive each verdict of a section both ways."""

import numpy as np

from hcm.report.blocks import Answer, Table, Text
from hcm.results.cell import Cell
from hcm.results.parts import Part
from hcm.studies import sections

# Paired differences on six replicates.
ABOVE = np.array([0.9, 1.0, 1.1] * 2) / 10
BELOW, MIXED = -ABOVE, ABOVE * [1, -1, 1, -1, 1, -0.5]


def cell(model, result, settings=(), **axes):
    named = {"study": "", "protocol": 1, "model": model, "label": model, "inputs": {}}
    parts = {"model": Part(name=model)}
    return Cell(**named, settings=dict(settings), axes=axes, parts=parts, result=result)


def said(study, cells, about):
    """The first text with the words `about`. The blocks after it are never made."""
    blocks = sections.blocks_of(study, cells)
    return next(
        block.text for block in blocks if isinstance(block, Answer | Text) and about in block.text
    )


def table(study, cells, name):
    blocks = sections.blocks_of(study, cells)
    return next(block.frame for block in blocks if isinstance(block, Table) and block.name == name)


def scored(method, measure, score, controls):
    named = {"method": method, "component": "resid 0", "measure": measure, "score": score}
    return [named | {"control_name": name, "control": value} for name, value in controls.items()]
