"""The entry that all commands share: standard options, messages and exit codes."""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from typing import Any

import click

from iristools import __version__
from iristools.errors import IrisError, OptionError

# Work is spread over --jobs workers, so the libraries under them must not start threads of their own.
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
EXTRAS = {"torch": "gpu", "onnx": "gpu", "sklearn": "train", "h5py": "mat", "scipy": "mat", "distributed": "cluster"}
NO_MATCH = 3
EXIT_CODES = {
    0: "Success. Samples without a usable iris are recorded as failed.",
    1: "Failure. Nothing was published.",
    2: "Wrong usage.",
    NO_MATCH: "For iris-match --exit-status: nothing matches.",
    130: "Interrupted.",
    141: "The reader of the output closed the pipe.",
}


class Command(click.Command):
    """A command with examples, whose errors end as one line and an exit code."""

    examples = ""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for line in self.examples.splitlines():
                formatter.write(f"  {line}\n")

    def main(self, *arguments: Any, **settings: Any) -> Any:
        # A closed standard stream's number would pass to the next file opened, and stray messages into that file.
        while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
            pass
        os.close(descriptor)
        sys.stderr = sys.stderr or os.fdopen(2, "w")
        return super().main(*arguments, **settings)

    def invoke(self, ctx: click.Context) -> None:
        import logging

        from iristools.runtime.signals import stop_on_signals

        quiet, verbose = ctx.params.pop("quiet"), ctx.params.pop("verbose")
        log = logging.getLogger("iristools")
        log.handlers = [logging.StreamHandler()]
        log.handlers[0].setFormatter(logging.Formatter(f"{self.name}: %(message)s"))
        log.setLevel(logging.ERROR if quiet else logging.DEBUG if verbose else logging.INFO)
        log.propagate = False
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
        if ctx.params.get("jobs"):
            os.environ["POLARS_MAX_THREADS"] = str(ctx.params["jobs"])
        # The libraries make many objects that live to the end; searching them costs a third of start-up.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        bytes(1 << 24)  # once it has freed this, glibc keeps image-sized blocks and stops faulting them in anew
        stop_on_signals()
        try:
            super().invoke(ctx)
        except BrokenPipeError:
            _stop(141)
        except KeyboardInterrupt:
            _stop(130)
        except OptionError as error:
            raise click.UsageError(f"{error}.", ctx) from None
        except ModuleNotFoundError as error:
            if error.name not in EXTRAS:
                raise
            extra = "train" if self.name == "iris-train" and error.name in ("torch", "onnx") else EXTRAS[error.name]
            log.error("error: this needs %s; in the folder of iristools, run: pip install '.[%s]'", error.name, extra)
            _stop(1)
        except (IrisError, OSError, MemoryError, UnicodeEncodeError) as error:
            for line in _explain(error).splitlines():
                log.error("error: %s", line)
            _stop(1)


def command(name: str, *examples: str) -> Callable[[Callable[..., Any]], Command]:
    """Make a function the command `name`."""

    def decorate(function: Callable[..., Any]) -> Command:
        settings = {"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 100}
        made = click.command(name, cls=Command, context_settings=settings)(function)
        made.examples = "\n".join(examples)
        click.option("-q", "--quiet", is_flag=True, help="Print errors only.")(made)
        click.option("-v", "--verbose", is_flag=True, help="Print more, such as each failure.")(made)
        click.version_option(__version__, prog_name=name, message="%(prog)s %(version)s")(made)
        return made

    return decorate


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory; try fewer --jobs, or split the work with --shard"
    if isinstance(error, UnicodeEncodeError):
        return f"{error.object[-200:]!a} cannot be spelt in {error.encoding}; use UTF-8 names and LC_ALL=C.UTF-8"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else f"cannot go on: {error.strerror}"
    return str(error)


def _stop(code: int) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would flush into the broken output again
    sys.exit(code)
