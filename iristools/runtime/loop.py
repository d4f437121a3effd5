"""The loop that every per-sample tool shares: shard, map, let failures travel, count, publish."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

from iristools.errors import IrisError, UnreadableError, UnusableError
from iristools.files.header import Header
from iristools.files.output.pictures import encode_picture, picture_format
from iristools.files.output.publishing import is_stream, opened_stream, protect, published
from iristools.files.samples.folder_writer import folder_writer
from iristools.files.samples.plain import is_video
from iristools.files.samples.sample import Sample, capture_hash
from iristools.files.samples.stream import stream_writer
from iristools.files.sets import SampleSet
from iristools.runtime.parallel import parallel_map
from iristools.runtime.run import Run, log, progress

UNREADABLE = "unreadable: "


@dataclass(frozen=True)
class Outcome:
    """A sample after a step, with whatever else the step made of it."""

    sample: Sample
    value: Any = None
    tried: bool = True  # false if it had failed or been excluded before


def sharded(source: SampleSet, run: Run) -> SampleSet:
    """The part of a set that this run is to work on. Sequences stay whole."""
    if run.shard is None or run.shard == source.header.shard:
        return source
    if source.header.shard:
        raise IrisError("the input is already another shard; leave out --shard")
    index, count = run.shard
    samples = (s for s in source.samples if zlib.crc32(s.sequence.encode()) % count == index - 1)
    return replace(source, header=replace(source.header, shard=run.shard), samples=samples, count=None)


def attempt(work: Callable[[Sample], Sample | Outcome], sample: Sample) -> Outcome:
    """Apply a step to a usable sample, and turn what is wrong with that one sample into its status."""
    if not sample.ok:
        return Outcome(sample, tried=False)
    try:
        if is_video(sample):
            raise UnreadableError("a video, for which iris-prep comes first")
        sample = sample.loaded()
        result = work(sample)
        return result if isinstance(result, Outcome) else Outcome(result)
    except UnusableError as error:
        return Outcome(sample.failed(str(error)))
    except UnreadableError as error:
        return Outcome(sample.bare().failed(f"{UNREADABLE}{error}"))
    except IrisError as error:
        raise IrisError(f"{sample.key}: {error}") from None


def tallied(outcomes: Iterable[Outcome], source: SampleSet, run: Run, each: int = 1) -> Iterator[Outcome]:
    """Pass outcomes on, count them, and raise at the end if the run should publish nothing."""
    statuses, reasons = Counter[str](), Counter[str]()
    unreadable = []
    usable: dict[str, bool] = {}  # for each sequence that this run tried
    for outcome in outcomes if run.inner else progress(outcomes, source.count and source.count * each, "samples"):
        sample = outcome.sample
        statuses[sample.row["status"]] += 1
        if outcome.tried and sample.row["status"] != "excluded":
            usable[sample.sequence] = sample.ok or usable.get(sample.sequence, False)
            if not sample.ok:
                reason = sample.row["reason"]
                log.debug("%s: %s", sample.key, reason)
                reasons[reason.split(":")[0]] += 1
                if reason.startswith(UNREADABLE):
                    unreadable.append(f"{sample.key}: {reason.removeprefix(UNREADABLE)}")
        yield outcome
    if unreadable and not run.skip_unreadable:
        raise IrisError("\n".join(f"{line}; replace it, or pass --skip-unreadable" for line in unreadable))
    for line in unreadable:
        log.warning("%s", line)
    if not statuses and not source.header.shard:
        raise IrisError("the input holds no samples")
    why = f" ({', '.join(f'{count} {reason}' for reason, count in reasons.most_common())})" if reasons else ""
    lost = len(usable) - sum(usable.values())
    if lost > run.max_failed * len(usable):
        raise IrisError(f"{lost} of {len(usable)} failed{why}; pass --max-failed 1 to keep such a result")
    if reasons or not run.inner:
        log.info("%d ok, %d failed%s, %d excluded", statuses["ok"], statuses["failed"], why, statuses["excluded"])


def process(source: SampleSet, work: Callable[[Sample], Sample | Outcome], run: Run) -> Iterator[Outcome]:
    """The tallied outcomes of a step whose output is not a sample set. They come without pictures."""
    return tallied(parallel_map(partial(_bare_attempt, work), source.samples, run), source, run)


def transformed(source: SampleSet, work: Callable[[Sample], Sample], header: Header, run: Run) -> SampleSet:
    """The result of a step from samples to samples. The work is done as the result is read."""
    return gathered(parallel_map(partial(packed_attempt, run, work), source.samples, run), source, header, run)


def gathered(outcomes: Iterable[Outcome], source: SampleSet, header: Header, run: Run, each: int = 1) -> SampleSet:
    """Packed outcomes as a set, tallied as it is read. The source's samples gave `each` apiece."""
    samples = (outcome.sample for outcome in tallied(outcomes, source, run, each))
    return SampleSet(header, samples, source.count and source.count * each, source.inputs)


def packed_attempt(run: Run, work: Callable[[Sample], Sample], sample: Sample, *, rejects: bool = False) -> Outcome:
    """`attempt`, with the result made ready for writing while still in the worker.

    A step that only `rejects` samples leaves them their pictures, for people to look at.
    """
    outcome = attempt(work, sample)
    return replace(outcome, sample=pack(outcome.sample if outcome.sample.ok or rejects else outcome.sample.bare(), run))


def pack(sample: Sample, run: Run) -> Sample:
    """A sample with its pictures as PNG, which is compressed only if it goes to disk. An inner step needs none."""
    return sample.named() if run.inner else sample.packed(compress=run.output is not None)


def publish(result: SampleSet, run: Run) -> None:
    """Write packed samples as the run's folder or stream, or as its one image file."""
    if extension := picture_format(run.output, run.picture):
        _publish_picture(result, extension, run)
        return
    with _writer(result, run) as add:
        for sample in result.samples:
            add(sample)


def _publish_picture(result: SampleSet, extension: str, run: Run) -> None:
    with published(run.output, "a picture", inputs=run.reads) as file:
        samples = list(islice(result.samples, 2))
        if len(samples) != 1:
            raise IrisError(
                f"an image file holds one sample, but there are {'more' if samples else 'none'}; name a folder"
            )
        if not (sample := samples[0]).ok:
            raise IrisError(f"{sample.key}: {sample.row.get('reason') or sample.row['status']}")
        earlier = run.output.read_bytes() if run.output and not is_stream(run.output) and run.output.exists() else b""
        if earlier and capture_hash(sample.key, earlier) == sample.row.get("capture"):
            raise IrisError(f"{run.output}: this is an input of the pipe; choose another output")
        file.write(encode_picture(sample.pixels(), extension, "a picture"))


def _bare_attempt(work: Callable[[Sample], Sample | Outcome], sample: Sample) -> Outcome:
    outcome = attempt(work, sample)
    return replace(outcome, sample=outcome.sample.bare())


@contextmanager
def _writer(result: SampleSet, run: Run) -> Iterator[Callable[[Sample], None]]:
    if run.output is None or is_stream(run.output):
        with opened_stream(run.output) as file, stream_writer(file, result.header) as add:
            yield add
    else:
        protect(run.output, run.reads)
        with folder_writer(run.output, result.header, result.inputs) as add:
            yield add
