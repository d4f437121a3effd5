"""iris-encode: strips or eyes to templates."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any

from iristools.encoding import METHODS
from iristools.encoding.code import Encoder
from iristools.errors import IrisError, OptionError
from iristools.files.models import load_model
from iristools.files.output import published
from iristools.files.sample import Sample
from iristools.files.sets import open_samples
from iristools.files.templates import open_template_file, write_templates
from iristools.steps.driver import Outcome, process, sharded
from iristools.steps.run import Run


def encode(
    inputs: Sequence[Path],
    run: Run,
    *,
    method: str | None,
    model: Path | None,
    like: Path | None,
    **given: Any,
) -> None:
    parameters = {name: value for name, value in given.items() if value is not None}
    wanted = open_template_file(like).header.details["encoder"] if like else None
    if wanted:
        method, parameters = wanted["method"], wanted["parameters"]
    encoder = make_encoder(method or next(iter(METHODS)), model, run.device, parameters)
    if wanted and encoder.identity != wanted:
        raise IrisError(f"{like}: made with another model ({wanted.get('model')}); pass that file as --model")
    source = sharded(open_samples(inputs, encoder.takes), run)
    header = source.header.after("iris-encode", {"encoder": encoder.identity}, kind="templates")
    blank = encoder.blank()
    items = (
        (outcome.sample.row | {"image": "", "mask": ""}, outcome.value or blank)
        for outcome in process(source, partial(_template, encoder), run)
    )
    with published(run.output, "templates", inputs=run.reads) as file:
        write_templates(file, header, encoder.identity, blank, items)


def make_encoder(method: str, model: Path | None, device: str, parameters: dict[str, Any]) -> Encoder:
    kind = import_module(METHODS[method]).Encoder
    accepted = signature(kind).parameters
    if "model" in accepted:
        parameters = parameters | {"model": load_model(model, "code", device=device)}
    if unknown := [name for name in (*parameters, *(["model"] if model else [])) if name not in accepted]:
        raise OptionError(f"--{unknown[0]} does not apply to --method {method}")
    return kind(**parameters)


def _template(encoder: Encoder, sample: Sample) -> Outcome:
    content = sample.strip() if encoder.takes == "strips" else sample.eye()
    return Outcome(sample, encoder.encode(content, sample.native_r))
