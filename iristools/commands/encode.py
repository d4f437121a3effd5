"""iris-encode: strips or eyes to templates."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

from iristools.api.methods import encoder_like, make_encoder
from iristools.commands.default_chain import ready_to_encode
from iristools.commands.devices import placement
from iristools.encoding.code import Encoder
from iristools.errors import OptionError
from iristools.files.header import Header
from iristools.files.output.publishing import published
from iristools.files.samples.sample import Sample
from iristools.files.sets import SampleSet
from iristools.files.templates import is_archive, open_template_file, write_templates
from iristools.registry import Settings
from iristools.runtime.loop import Outcome, process
from iristools.runtime.run import Run


def encode(
    inputs: Sequence[Path], run: Run, *, method: str | None, model: Path | None, like: Path | None, settings: Settings
) -> None:
    if len(inputs) == 1 and inputs[0].is_file() and is_archive(inputs[0]):
        if method or model or like or settings or run.shard:
            raise OptionError("codes from an NPZ file are taken as they are; leave out the other options")
        _import(inputs[0], run)
        return
    earlier = open_template_file(like) if like else None
    if earlier:
        encoder = encoder_like(earlier.templates.encoder, model, like, placement(run))
    else:
        encoder = make_encoder(method, model, settings, placement(run))
    source = ready_to_encode(inputs, encoder.takes, run, earlier and earlier.header)
    with published(run.output, "templates", inputs=run.reads) as file:
        write_encoded(file, source, encoder, run)


def _import(path: Path, run: Run) -> None:
    from iristools.files.foreign.codes import read_codes

    items = read_codes(path)
    row, first = next(items)
    header = Header("templates").after("iris-encode", {"encoder": first.encoder})
    with published(run.output, "templates", inputs=run.reads) as file:
        rows = ((row, template.arrays) for row, template in chain([(row, first)], items))
        write_templates(file, header, first.encoder, first.arrays, rows)


def write_encoded(file: IO[bytes], source: SampleSet, encoder: Encoder, run: Run) -> None:
    header = source.header.after("iris-encode", {"encoder": encoder.identity}, kind="templates")
    blank = encoder.blank()
    items = (
        (outcome.sample.row | {"image": "", "mask": ""}, outcome.value or blank)
        for outcome in process(source, partial(_template, encoder), run)
    )
    write_templates(file, header, encoder.identity, blank, items)


def _template(encoder: Encoder, sample: Sample) -> Outcome:
    content = sample.strip() if encoder.takes == "strips" else sample.eye()
    return Outcome(sample, encoder.encode(content, content.native_r))
