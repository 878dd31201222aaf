import ast
import re

import yaml
from workbench import ROOT

#: Each may import only from those after it.
LAYERS = [
    "commands",
    "api",
    "runner",
    "report",
    "evaluation",
    "experiment",
    "training",
    "data",
    "storage",
    "stages",
]


def test_imports_lead_one_way_down_and_only_the_runner_knows_snakemake():
    package = ROOT / "src/fuzzyseg"
    for path in package.rglob("*.py"):
        if (layer := path.relative_to(package).parts[0].removesuffix(".py")) in LAYERS:
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    first, second, *_ = [
                        *(getattr(node, "module", None) or node.names[0].name).split("."),
                        "",
                    ]
                    assert first != "fuzzyseg" or second not in LAYERS[: LAYERS.index(layer)], (path, second)
                    assert layer == "runner" or not first.startswith("snakemake"), path


def test_every_link_in_the_docs_leads_to_a_file():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("[a-z]*/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)


def test_the_catalogue_finds_what_it_asks_for():
    assert "usage" in yaml.safe_load((ROOT / ".snakemake-workflow-catalog.yml").read_text())
    assert all((ROOT / name).is_file() for name in ("workflow/Snakefile", "config/README.md", "CITATION.cff"))
