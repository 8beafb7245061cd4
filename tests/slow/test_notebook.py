"""A run in a real notebook kernel."""

import pytest
from jupyter_client.manager import run_kernel

pytestmark = pytest.mark.slow


def test_a_run_shows_its_progress_and_then_its_report(tmp_path):
    said = []
    code = "import manyways as mw; mw.run('maze-novelty', generations=5, population=20, threads=1)"
    with run_kernel(cwd=tmp_path) as kernel:
        reply = kernel.execute_interactive(code, output_hook=said.append, timeout=600)
    assert reply["content"]["status"] == "ok"
    shown = {each["msg_type"]: each["content"] for each in said}
    assert "stream" not in shown  # where a warning would be
    assert '<progress value="5" max="5">' in shown["update_display_data"]["data"]["text/html"]
    assert "Robots in a maze" in shown["execute_result"]["data"]["text/html"]
