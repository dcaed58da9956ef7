"""Live copies between a local folder and the top of a real S3 bucket, one pull at a time."""

import json
import shutil
import subprocess

import pytest

from lab import s3
from lab.files import BUILD, write_site
from support import hive

pytestmark = [
    pytest.mark.soak,
    pytest.mark.skipif(not shutil.which("weed"), reason="it needs SeaweedFS's weed, or micromamba"),
]


def test_files_are_added_replaced_trashed_and_followed_through_a_rename(tmp_path):
    local, site = tmp_path / "local", tmp_path / "site.xml"
    rule = {"files": "mirror", "roots": {"local": f"file:{local}", "cloud": f"s3a://{s3.BUCKET}/"}}

    def pull(zone, path, **more):
        other = "cloud" if zone == "local" else "local"
        request = json.dumps({"zone": other, "rule": rule, "path": path, **more})
        command = [BUILD / "tests/unit/host/pull-once", site, zone, request]
        ended = subprocess.run(command, capture_output=True, text=True, check=False)
        assert (ended.returncode, ended.stderr) == (0, "")

    with s3.running(tmp_path / "s3") as store:
        write_site(site, {"skep.rclone.config.file": str(store.rclone_config)})
        for name in "same", "deleted", "kept":
            hive.put_file(local / "t/p=a b" / name)
        pull("cloud", "/t", isNew=True)
        pull("local", "/t")

        (local / "t").rename(local / "u")
        store.rclone("move", f"s3a:{s3.BUCKET}/t", f"s3a:{s3.BUCKET}/u").check_returncode()
        pull("cloud", "/u", movedFrom="/t", moves=[{"from": "", "to": ""}])
        (local / "u/p=a b/deleted").unlink()
        hive.put_file(local / "u/p=a b/same", "other rows")
        store.rclone("touch", f"s3a:{s3.BUCKET}/u/p=2/new").check_returncode()
        pull("local", "/u")
        pull("cloud", "/u")

        expected = {"p=a b/same": "other rows", "p=a b/kept": "rows", "p=2/new": ""}
        assert hive.files(local / "u") == expected
        assert store.files("u") == set(expected)
        assert store.rclone("cat", f"s3a:{s3.BUCKET}/u/p=a b/same").stdout == "other rows"
        trashed = {name.split("/", 2)[2] for name in store.files("_skep/trash")}
        assert trashed == {"u/p=a b/same", "u/p=a b/deleted"}
