import re
from pathlib import Path
from typing import Any

import click

from iristools.cli import options
from iristools.cli.entry import command
from iristools.quality import EYE_MEASURES, REFERENCE_MEASURES

MEASURES = (*REFERENCE_MEASURES, *EYE_MEASURES)


def _measures(ctx: click.Context, param: click.Parameter, text: str | None) -> list[str]:
    return [click.Choice(MEASURES).convert(name.strip(), param, ctx) for name in text.split(",")] if text else []


def _rules(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> list[tuple[str, str, float]]:
    rules = []
    for text in texts:
        if not (match := re.fullmatch(r"(\w+) *([<>]=?) *(\S+)", text.strip())):
            raise click.BadParameter(f"{text!r} is not a rule such as 'usable_area>=70'.")
        rules.append((_measures(ctx, param, match[1])[0], match[2], options.Number().convert(match[3], param, ctx)))
    return rules


@command(
    "iris-quality",
    "iris-quality restored --reference eyes --mean",
    "iris-prep raw/ | iris-quality --keep 'usable_area>=60' --keep 'sharpness>=5' | iris-normalize -o strips",
)
@click.option("--reference", type=options.PATH, metavar="SET", help="Compare with these originals.")
@click.option("--measures", callback=_measures, metavar="LIST", help=f"Any of {', '.join(MEASURES)}.")
@click.option("--iris-only", is_flag=True, help="With --reference, measure only where the mask shows iris.")
@click.option("--mean", is_flag=True, help="Write one row of means, not a row for each sample.")
@click.option(
    "--keep",
    "rules",
    multiple=True,
    callback=_rules,
    metavar="RULE",
    help="Write samples, not a table, and fail those that break this rule. Repeatable.",
)
@click.option("--maps", is_flag=True, help="Write each strip's local quality, as a set of strips.")
@options.stack(options.model, options.per_sample("the CSV file or the sample folder"))
def main(inputs: tuple[Path, ...], run: Any, maps: bool, model: Path | None, **given: Any) -> None:
    """Measure the quality of eyes or strips.

    With --reference, the default measures are psnr, ssim and vif, over the whole image. Without, they are
    those after ISO/IEC 29794-6, the segmentation's confidence, and the global quality gq.
    """
    options.at_most_one(mean=given["mean"], keep=given["rules"] or None, maps=maps)
    options.at_most_one(reference=given["reference"], maps=maps)
    if given["iris_only"] and not given["reference"]:
        raise click.UsageError("--iris-only needs --reference.")
    from iristools.steps.quality import draw_maps, measure

    if maps:
        draw_maps(inputs, run, model=model)
    else:
        measure(inputs, run, model=model, **given)
