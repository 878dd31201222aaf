import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from sample_files import DISC, save, save_mat
from workbench import command, scan, study, table
from workbench import save as save_scan

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.downloads import download
from fuzzyseg.data.listing.datasets import list_entries
from fuzzyseg.errors import InputError


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serve a folder as a zip archive on loopback, and give its address and checksum."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def publish(folder):
        archive = Path(shutil.make_archive(str(folder), "zip", folder))
        checksum = hashlib.md5(archive.read_bytes()).hexdigest()
        return {f"http://127.0.0.1:{server.server_port}/{archive.name}": f"md5:{checksum}"}

    yield publish
    server.shutdown()
    server.server_close()


def summary(sheet):
    return [
        (
            entry.case,
            entry.patient,
            entry.lesion,
            entry.columns["type"],
            next(read_cases(entry)).reference.sum(),
        )
        for entry in list_entries(samples=sheet)
    ]


def test_breast(tmp_path, publish):
    inner = tmp_path / "set/BrEaST-Lesions_USG-images_and_masks"
    for name in ("case001", "case045"):
        save(inner / f"{name}.png")
    save(inner / "case001_tumor.png", DISC)
    save(inner / "case001_other1.png", DISC[:, ::-1])
    archives = publish(tmp_path / "set")
    expected = [
        ("case001", "case001", True, "lesion", (DISC | DISC[:, ::-1]).sum()),
        ("case045", "case045", False, "normal", 0),
    ]
    assert summary(download("breast", tmp_path / "data", archives)) == expected
    # A second call fetches nothing, and mends what an interrupted one left.
    (tmp_path / "set.zip").unlink()
    next((tmp_path / "data").rglob("case045.png")).write_bytes(b"")
    assert summary(download("breast", tmp_path / "data", archives)) == expected


def test_cheng(tmp_path, publish):
    save_mat(tmp_path / "one/1.mat")
    save_mat(tmp_path / "two/767.mat", patient="97461", label=2)
    sheet = download("cheng", tmp_path / "data", publish(tmp_path / "one") | publish(tmp_path / "two"))
    assert summary(sheet) == [
        ("1", "100360", True, "meningioma", DISC.sum()),
        ("767", "97461", True, "glioma", DISC.sum()),
    ]


def test_a_failed_download_leaves_no_sheet(tmp_path, publish):
    save_mat(tmp_path / "one/1.mat")
    ((address, checksum),) = publish(tmp_path / "one").items()
    for archives, cause in [
        ({address: "md5:" + "0" * 32}, "does not match"),
        ({address + "x": checksum}, "404"),
    ]:
        with pytest.raises(InputError, match=cause):
            download("cheng", tmp_path / "data", archives)
    with pytest.raises(InputError, match="did you mean 'cheng'"):
        download("chang", tmp_path / "data", {address: checksum})
    assert not (tmp_path / "data/samples.csv").exists()


def test_the_workflow_fetches_a_set_through_its_rule(tmp_path, publish):
    image, mask = scan()
    for name, pixels in {"case001": image, "case001_tumor": mask, "case002": image}.items():
        save_scan(tmp_path / "packed" / "BrEaST-Lesions_USG-images_and_masks" / f"{name}.png", pixels)
    config = study(tmp_path, 0, dataset={"download": "breast", "archives": publish(tmp_path / "packed")})
    done = command("run", config, "--until", "tables", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert table(tmp_path, "diagnosis").iloc[0][["tp", "fp"]].tolist() == [1, 1]
