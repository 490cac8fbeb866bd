import json
import subprocess
import sys


def test_the_text_gives_scores_and_a_verdict(cli, lstm):
    text = cli("backtest", lstm.onnx, lstm.csv, "--stride", 7).stdout
    assert "34 forecasts, each 6 steps of 1h, starting at one row in 7 from 2024-02-10 00:00" in text
    assert "load: The model beats the last-value baseline" in text
    assert "IN-SAMPLE" not in text


def test_json_and_report_together(cli, gpdm, tmp_path):
    arguments = ["--start", 30, "--stride", 9, "--json", "--report", tmp_path / "report.html"]
    result = json.loads(cli("backtest", gpdm.onnx, gpdm.csv, *arguments).stdout)
    assert result["in_sample"] is True
    assert list(result["targets"]) == ["a", "b", "c"]
    assert len(result["targets"]["a"]["seasonal"]["by_step"]["coverage"]["0.9"]) == 6
    assert list(result["targets"]["a"]["model"]["crps_by_series"]) == ["s0", "s1", "s2"]
    assert "IN-SAMPLE" in (tmp_path / "report.html").read_text("utf-8")


def test_a_table_that_training_saw_is_refused_in_one_line(cli, gpdm):
    (line,) = cli("backtest", gpdm.onnx, gpdm.csv, code=1).stderr.splitlines()
    assert "rollcast train --until" in line
    assert "--start" in line


def test_the_report_may_not_replace_the_table(cli, lstm):
    assert "also an input" in cli("backtest", lstm.onnx, lstm.csv, "--report", lstm.csv, code=1).stderr


def test_only_the_report_needs_the_train_extra(lstm, tmp_path):
    program = """
import sys
sys.modules.update(dict.fromkeys(["matplotlib", "torch", "scipy", "sklearn", "onnx", "pyarrow"]))
from rollcast.cli import main
main()
"""
    command = [sys.executable, "-c", program, "backtest", lstm.onnx, lstm.csv, "--stride", "50"]
    assert "CRPS" in subprocess.check_output(command, text=True)
    failed = subprocess.run([*command, "--report", tmp_path / "r.html"], capture_output=True, text=True)
    assert "'train' extra" in failed.stderr
