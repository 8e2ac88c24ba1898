"""`steadfit export`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import steadfit
from steadfit.cli.console import DEFAULT_GLOBALS, GlobalOptions, Json
from steadfit.cli.options import ModelFile
from steadfit.cli.outputs import check_outputs
from steadfit.errors import InputError


def export(
    model: ModelFile,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o", help="The ONNX file to write.")],
    json: Json = False,
    options: GlobalOptions = DEFAULT_GLOBALS,
) -> None:
    """Write a model as ONNX, to run it without Python."""
    with options.at_work():
        check_outputs([output], [model])
        try:
            from steadfit.export import write_onnx
        except ModuleNotFoundError as error:
            raise InputError(
                f"Exporting needs the {error.name} package. Run: pip install {error.name}"
            ) from None
        graph = write_onnx(steadfit.load(model), output).graph
    inputs, outputs = ([port.name for port in ports] for ports in (graph.input, graph.output))
    words = f"{output} takes {' and '.join(inputs)}, and gives {' and '.join(outputs)}."
    options.show(words, {"file": output, "inputs": inputs, "outputs": outputs}, json)
