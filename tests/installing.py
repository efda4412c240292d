"""Building glports and installing it elsewhere. The dependencies are those already here."""

import os
import subprocess
import sys

SHIPPED = ("cpu_reference", "ports", "shaders", "tools")


PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


ALONE = ["--no-deps", "--no-build-isolation", "--no-index"]


def installed(what, folder):
    subprocess.run([*PIP, "install", *ALONE, "--target", folder, what], check=True)
    return folder


def run(site, *words, cwd, code=0):
    environment = os.environ | {"PYTHONPATH": str(site), "PYTHONIOENCODING": "utf-8"}
    ran = subprocess.run(words, cwd=cwd, env=environment, capture_output=True, encoding="utf-8")
    assert ran.returncode == code, ran.stdout + ran.stderr
    return ran.stdout
