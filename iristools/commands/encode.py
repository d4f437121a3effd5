"""iris-encode: strips or eyes to templates."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import IO

from iristools.api.methods import encoder_like, make_encoder
from iristools.commands.devices import placement
from iristools.encoding.code import Encoder
from iristools.files.output.publishing import published
from iristools.files.samples.sample import Sample
from iristools.files.sets import SampleSet, open_samples
from iristools.files.templates import open_template_file, write_templates
from iristools.registry import Settings
from iristools.runtime.loop import Outcome, process, sharded
from iristools.runtime.run import Run


def encode(
    inputs: Sequence[Path], run: Run, *, method: str | None, model: Path | None, like: Path | None, settings: Settings
) -> None:
    if like:
        encoder = encoder_like(open_template_file(like).templates.encoder, model, like, placement(run))
    else:
        encoder = make_encoder(method, model, settings, placement(run))
    source = sharded(open_samples(inputs, encoder.takes), run)
    with published(run.output, "templates", inputs=run.reads) as file:
        write_encoded(file, source, encoder, run)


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
