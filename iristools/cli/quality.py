from pathlib import Path

import click

from iristools.cli import options
from iristools.cli.entry import command
from iristools.quality import EYE_MEASURES, REFERENCE_MEASURES
from iristools.rules import Rule
from iristools.runtime.run import Run

MEASURES = (*REFERENCE_MEASURES, *EYE_MEASURES)


def _measures(ctx: click.Context, param: click.Parameter, text: str | None) -> list[str]:
    return [click.Choice(MEASURES).convert(name.strip(), param, ctx) for name in text.split(",")] if text else []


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
    callback=options.rules,
    metavar="RULE",
    help="Write samples, not a table, and fail those that break this rule. Repeatable.",
)
@click.option("--maps", is_flag=True, help="Write each strip's local quality, as a set of strips.")
@options.stack(
    options.model, options.per_sample(options.stack(options.output("the CSV file or the samples"), options.picture))
)
def main(
    inputs: tuple[Path, ...],
    run: Run,
    reference: Path | None,
    measures: list[str],
    iris_only: bool,
    mean: bool,
    rules: list[Rule],
    maps: bool,
    model: Path | None,
) -> None:
    """Measure the quality of eyes or strips.

    With --reference, the default measures are psnr, ssim and vif, over the whole image. Without, they are
    those after ISO/IEC 29794-6, the segmentation's confidence, the paper's global quality gq, and an overall quality
    from 0 to 100, which predicts a sample's errors.
    """
    options.at_most_one(mean=mean, keep=rules or None, maps=maps)
    options.only_with(not maps, "without --maps", "reference", "measures")
    options.only_with(reference, "with --reference", "iris_only")
    if run.picture and not (maps or rules):
        raise click.UsageError("--format applies only with --maps or --keep.")
    if any(rule.comparison in ("==", "!=") for rule in rules):
        raise click.UsageError("--keep compares numbers, by <, <=, > or >=.")
    from iristools.commands.quality import draw_maps, measure

    if maps:
        draw_maps(inputs, run, model=model)
    else:
        measure(
            inputs,
            run,
            reference=reference,
            measures=measures,
            iris_only=iris_only,
            mean=mean,
            rules=rules,
            model=model,
        )
