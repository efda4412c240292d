"""Set up a fresh clone, then do something with it. This file needs only Python itself.

python3 tools/start.py               check the five articles' ports, and leave a picture of each in pictures/
python3 tools/start.py test ...      run pytest
python3 tools/start.py run boids     any other words are passed to `glports`
"""

import hashlib
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
ENVIRONMENT = CHECKOUT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def stop(message: str) -> None:
    print(f"glports: {message}", file=sys.stderr)
    sys.exit(2)


def set_up() -> None:
    """Each part is done once. A failure, new dependencies or a moved checkout bring it round again."""
    wanted = hashlib.sha256(bytes(CHECKOUT) + (CHECKOUT / "setup.cfg").read_bytes()).hexdigest()
    for name, part in (("glports-setup", install), ("glports-glslang", fetch_glslang)):
        stamp = ENVIRONMENT / name
        if not (stamp.is_file() and stamp.read_text() == wanted) and part():
            stamp.write_text(wanted)


def install() -> bool:
    if sys.version_info < (3, 11):  # noqa: UP036 - this file is what an older Python gets to run
        stop("Python 3.11 or later is needed, and this is " + sys.version.split()[0])
    print(f"Setting up {ENVIRONMENT}. This takes about a minute.", file=sys.stderr)
    if subprocess.call([sys.executable, "-m", "venv", ENVIRONMENT], stdout=sys.stderr):
        stop("no virtual environment could be made. On Debian or Ubuntu: sudo apt-get install python3-venv")
    pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", ".[test]"]
    if subprocess.call([PYTHON, *pip], cwd=CHECKOUT, stdout=sys.stderr):
        stop("pip could not install the dependencies; its reason is above")
    return True


def fetch_glslang() -> bool:
    """Without it all but the sanitizer works, and `setup` has said what went wrong."""
    return subprocess.call([PYTHON, "-m", "glports.tools", "setup"], stdout=sys.stderr) == 0


def main(words: list[str]) -> int:
    set_up()
    if words[:1] == ["test"]:
        return subprocess.call(
            [PYTHON, "-m", "pytest", "-n", "auto", "--maxprocesses", "4", *words[1:]], cwd=CHECKOUT
        )
    return subprocess.call([PYTHON, "-m", "glports.tools", *(words or ["tour"])])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
