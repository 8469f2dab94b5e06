"""Installs a wheel built from the sdist, and then from git, and runs each one's demo outside the checkout.

Run with `make test-package`. It installs from the package index, so it is no part of the test suite.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

ROOT = Path(__file__).resolve().parent.parent


def run(*command):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def require(holds, what):
    if not holds:
        sys.exit(f"FAILED: {what}")


def browse(url, logins, session_id):
    """Every screen in the navigation, and every stylesheet, script and image that they name."""
    with httpx.Client(base_url=url, follow_redirects=True, timeout=60) as client:
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get("/login/").text)[1]
        form = {"username": "admin", "password": logins["passwords"]["admin"], "csrfmiddlewaretoken": token}
        sidebar = client.post("/login/", data=form).text.partition("</aside>")[0]
        screens = set(re.findall(r'<a [^>]*href="(/[^"]*)"', sidebar))
        require(len(screens) >= 10, f"the navigation lists only {screens}")
        pages = [client.get(path).raise_for_status().text for path in screens]
        assets = set(re.findall(r'"(/static/[^"#]+)', "".join(pages)))
        require(any(path.endswith(".css") for path in assets), "no page has a stylesheet")
        for path in assets:
            client.get(path).raise_for_status()
        answer = client.post(
            "/api/v1/agents/collections-agent/messages",
            headers={"Authorization": f"Bearer {logins['api_key']}"},
            json={"session_id": session_id, "customer_ref": "c1", "text": "What do I owe?"},
        )
        require("4,200" in answer.json()["reply"], answer.text)
    return f"{len(screens)} screens and {len(assets)} static files"


def try_demo(zolva, folder, kind):
    """Both installs use one folder, so that only the first has to fill the demo's history."""
    run(zolva, "init", folder / kind)
    run(zolva, "validate", folder / kind)
    command = [zolva, "demo", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, env={}, stdout=subprocess.PIPE, text=True) as demo:
        try:
            url = next((found[0] for line in demo.stdout if (found := re.search(r"http://\S+", line))), None)
            require(url, "the demo did not start")
            logins = json.loads((folder / ".zolva-demo" / "demo-logins.json").read_text())
            return browse(url, logins, session_id=kind)
        finally:
            demo.kill()


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
        # The lock's versions, but only the dependencies that the package itself declares.
        pins = re.findall(r"^\w.*?(?= \\$)", (ROOT / "requirements" / "run.txt").read_text(), re.M)
        (folder / "pins.txt").write_text("\n".join(pins))
        run(sys.executable, "-m", "venv", "--without-pip", folder / "env")
        pip = [
            sys.executable,
            "-m",
            "pip",
            "--python",
            folder / "env",
            "--quiet",
            "--disable-pip-version-check",
        ]
        for kind, source in {"wheel": next(folder.glob("*.whl")), "git": f"git+{ROOT.as_uri()}"}.items():
            run(*pip, "install", "--constraint", folder / "pins.txt", source)
            print(f"OK: from {kind}, the demo served {try_demo(folder / 'env/bin/zolva', folder, kind)}")
            run(*pip, "uninstall", "--yes", "zolva-console")


if __name__ == "__main__":
    main()
