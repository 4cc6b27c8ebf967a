"""The recipes in the manual's "In CI" work as written."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[1]
PRE_COMMIT, WORKFLOW = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs" / "check.md").read_text(encoding="utf-8"))
STEPS = yaml.safe_load(WORKFLOW)["jobs"]["check"]["steps"]
CLEAN = (ROOT / "examples" / "tail_loop.py").read_text(encoding="utf-8")
BROKEN = CLEAN.replace("pto.vlds(", "pto.vldz(")


@pytest.fixture
def shell(tmp_path):
    """Runs a command as a step of a job does, in a user's repository."""
    (tmp_path / "repository").mkdir()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment = {**inherited, "PATH": path, "PRE_COMMIT_HOME": str(tmp_path / "cache")}
    return lambda command: subprocess.run(
        ["bash", "-e", "-c", command],
        cwd=tmp_path / "repository",
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize(("text", "status"), [(CLEAN, 0), (BROKEN, 1)], ids=["clean", "broken"])
def test_the_hook_fails_on_a_broken_kernel(shell, tmp_path, text, status):
    (tmp_path / "repository" / ".pre-commit-config.yaml").write_text(PRE_COMMIT)
    (tmp_path / "repository" / "kernel.py").write_text(text)
    (tmp_path / "repository" / "setup.py").write_text("print('not a kernel')\n")
    result = shell("git init -q; git add .; python -m pre_commit run --verbose")
    assert result.returncode == status, result.stdout
    assert "Checked 1 kernel" in result.stdout


def test_the_workflow_reaches_its_upload_when_there_are_errors(shell, tmp_path):
    (tmp_path / "repository" / "kernel.py").write_text(BROKEN)
    *_, write, upload, annotate = STEPS
    assert shell(write["run"]).returncode == 0
    report = json.loads((tmp_path / "repository" / upload["with"]["sarif_file"]).read_text())
    assert "error" in {each["level"] for each in report["runs"][0]["results"]}
    result = shell(annotate["run"])
    assert result.returncode == 1
    assert "::error title=unknown-op,file=kernel.py" in result.stdout


def test_the_workflow_stops_if_the_check_could_not_run(shell, tmp_path):
    (tmp_path / "repository" / "kernel.py").write_text(CLEAN)
    (tmp_path / "repository" / "pyproject.toml").write_text("[tool.vpto-lsp]\nexclude = 1\n")
    assert shell(STEPS[-3]["run"]).returncode != 0


def test_the_workflow_names_its_missing_variable(shell):
    (build,) = (each["run"] for each in STEPS if "pip wheel" in each.get("run", ""))
    result = shell(f"SOURCE=; {build}")
    assert result.returncode != 0
    assert "VPTO_LSP_SOURCE" in result.stderr
