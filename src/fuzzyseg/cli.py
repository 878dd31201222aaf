"""The command line. It imports a command only to run it, so that help comes at once."""

import argparse
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from fuzzyseg import __version__
from fuzzyseg.errors import InputError
from fuzzyseg.runner.tuning import tune_process

_EXAMPLES = {
    "demo": "fuzzyseg demo --out results",
    "init": "fuzzyseg init scans/\nfuzzyseg init mri/ --method brain-auto --method brain-fcm --out study",
    "run": "fuzzyseg run my.yaml --out results --cores 2\nfuzzyseg run my.yaml --dry-run\n"
    "fuzzyseg run my.yaml --profile slurm --account lab --partition short",
    "segment": "fuzzyseg segment scan.dcm more/ --method cyst-auto --out found\n"
    "fuzzyseg segment wrist.png --spacing 0.08 --daughters --pedicle --seed 210,95\n"
    "fuzzyseg segment wrist.png --method cyst-fcm --set quantize.clusters=4 --set refine=none",
    "label": "fuzzyseg label scans/\nfuzzyseg label scans/ --verdicts verdicts-ann.csv --results results",
    "methods": "fuzzyseg methods",
    "clean": "fuzzyseg clean results",
}


def _numbers(count: int, meaning: str) -> Callable[[str], tuple[int, ...]]:
    def parse(text: str) -> tuple[int, ...]:
        with suppress(ValueError):
            if len(numbers := tuple(map(int, text.split(",")))) in (count, count + 1):
                return numbers
        raise argparse.ArgumentTypeError(f"'{text}' is not {meaning}, or those and a slice")

    return parse


def _parser() -> argparse.ArgumentParser:
    def examples(text: str) -> str:
        return "examples:\n  " + text.replace("\n", "\n  ")

    style = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        prog="fuzzyseg",
        description="Segment cysts, brain tumours and edges. Research software, not a medical device.",
        epilog=examples("\n".join(text.partition("\n")[0] for text in _EXAMPLES.values())),
        formatter_class=style,
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, about: str) -> argparse.ArgumentParser:
        epilog = examples(_EXAMPLES[name])
        return commands.add_parser(
            name, help=about, description=about, epilog=epilog, formatter_class=style, allow_abbrev=False
        )

    demo = command("demo", "run every preset on synthetic phantoms; other flags go to Snakemake")
    init = command("init", "write a sample sheet and a config for a folder of images")
    init.add_argument("folder", type=Path)
    init.add_argument("--out", type=Path, default=Path(), help="where to write them (default: here)")
    init.add_argument(
        "--method", action="append", dest="methods", help="a preset to compare; repeat it for more"
    )

    run = command("run", "run a config's experiments; other flags go to Snakemake")
    run.add_argument("config", type=Path)
    run.add_argument("--base", type=Path, help="the folder that its paths start from (default: its own)")
    for workflow in (demo, run):
        workflow.add_argument(
            "--out", type=Path, default=Path("results"), help="the results folder (default: results)"
        )
        workflow.add_argument("--cores", "-c", help="cores to use (default: all)")
        workflow.add_argument("--profile", help="'slurm', or a Snakemake profile of your own")
        workflow.add_argument("--account", help="the Slurm account")
        workflow.add_argument("--partition", help="the Slurm partition")

    segment = command("segment", "segment files and folders; write masks, overlays and measurements")
    segment.add_argument("inputs", nargs="+", type=Path, metavar="PATH")
    segment.add_argument("--method", help="a preset (default: brain-auto for MRI, else cyst-auto)")
    segment.add_argument(
        "--out", type=Path, default=Path("segmented"), help="the output folder (default: segmented)"
    )
    point = _numbers(2, "a column and a row, such as 210,95")
    for flag, parse, form, about in (
        ("--seed", point, "X,Y[,Z]", "a point in the lesion, with its slice (from 1) in a volume"),
        ("--outside", point, "X,Y[,Z]", "a point that is not lesion"),
        ("--box", _numbers(4, "two corners, such as 150,60,270,130"), "X0,Y0,X1,Y1[,Z]", "a box around it"),
    ):
        about += "; may be repeated, and makes the result assisted"
        segment.add_argument(flag, type=parse, metavar=form, action="append", default=[], help=about)
    segment.add_argument("--spacing", type=float, metavar="MM", help="the pixel size, in place of the file's")
    segment.add_argument(
        "--plane",
        choices=["axial", "coronal", "sagittal"],
        default="axial",
        help="for NIfTI, NRRD and MetaImage",
    )
    segment.add_argument(
        "--sequence", help="which of a case's MR sequences: a name such as flair, or a number from 1"
    )
    segment.add_argument(
        "--write",
        choices=["seg"],
        action="append",
        default=[],
        help="also a DICOM SEG, which names its patient",
    )
    segment.add_argument("--daughters", action="store_true", help="look for daughter cysts")
    segment.add_argument("--pedicle", action="store_true", help="trace the cyst's pedicle")
    segment.add_argument(
        "--set",
        action="append",
        default=[],
        dest="changes",
        metavar="STAGE.KEY=VALUE",
        help="change a setting",
    )
    segment.add_argument("--cores", "-c", type=int, help="cores to use (default: all)")

    label = command("label", "correct a model's proposals in napari, and save them to train on")
    label.add_argument("scans", type=Path, help="a folder, or a sample sheet")
    label.add_argument(
        "--out", type=Path, default=Path("labelled"), help="the folder for the masks (default: labelled)"
    )
    label.add_argument("--method", choices=["cyst-auto", "brain-auto"], help="default: as the scans look")
    label.add_argument("--model", type=Path, help="a model of your own, to make the proposals")
    label.add_argument(
        "--verdicts",
        type=Path,
        action="append",
        metavar="CSV",
        help="open no window, but take the masks that this file of the review page calls correct; may be repeated",
    )
    label.add_argument(
        "--results",
        type=Path,
        default=Path("results"),
        help="the folder that those masks are in (default: results)",
    )

    methods = command("methods", "list the presets, and every config key, algorithm and setting")
    methods.add_argument("--schema", action="store_true", help="print them as a JSON schema instead")
    methods.add_argument(
        "--api", action="store_true", help="print the reference of the Python functions instead"
    )
    clean = command("clean", "delete a results folder's intermediate files; the results stay")
    clean.add_argument("results", type=Path, nargs="?", default=Path("results"))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    known, rest = parser.parse_known_args(argv)
    options = vars(known)
    name = options.pop("command")
    if options.pop("version"):
        print("fuzzyseg", __version__)
        return 0
    if name in ("demo", "run"):
        name, options["flags"] = "run", rest
    elif rest or not name:
        parser.error(f"unrecognized arguments: {' '.join(rest)}" if rest else "name a command")
    tune_process()
    try:
        return import_module(f"fuzzyseg.commands.{name}").main(**options)
    except (InputError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
