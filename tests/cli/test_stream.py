import json
import subprocess
import sys

import pytest


def parsed(result):
    return [json.loads(line, parse_constant=pytest.fail) for line in result.stdout.splitlines()]


@pytest.fixture
def lines(lstm):
    return lstm.csv.read_text().splitlines(keepends=True)[:61]


def test_csv_and_json_lines_give_the_answers_of_python(cli, lstm, lines):
    frame, stream = lstm.frame[:60], lstm.model.stream()
    steps = [stream.update(load, date) for date, load in frame.itertuples(index=False)]
    objects = "".join(json.dumps({"date": str(date), "load": load}) + "\n" for date, load in frame.to_numpy())
    for text in ("".join(lines), objects):
        answers = parsed(cli("stream", lstm.onnx, input=text))
        assert [(it["score"], it["upper"]["load"]) for it in answers] == [
            (it.score, it.upper[0]) for it in steps
        ]
    assert answers[-1]["next_time"] == "2024-01-03T12:00:00"


def test_bad_lines_are_reported_and_skipped(cli, lstm, lines):
    bad = [b"\xff\x00garbage\n", b"2024-01-01 05:00,inf\n", b"2024-01-01 05:00,-3\n"]
    result = cli(
        "stream", lstm.onnx, input=b"".join(["".join(lines[:6]).encode(), *bad, "".join(lines[6:]).encode()])
    )
    assert [line.split(":")[0] for line in result.stderr.splitlines()] == [
        f"line {n} skipped" for n in (7, 8, 9)
    ]
    assert result.stdout == cli("stream", lstm.onnx, input="".join(lines)).stdout


def test_series_are_followed_apart_with_forecasts_on_request(cli, gpdm):
    frame = gpdm.frame[gpdm.frame["frame"] < 8]
    together, mixed = (
        parsed(cli("stream", gpdm.onnx, "--horizon", 4, input=it.to_csv(index=False)))
        for it in (frame, frame.sort_values("frame"))
    )
    assert sorted(mixed, key=lambda it: (it["series"], it["time"])) == together
    assert together[-1]["forecast"]["time"] == [8, 9, 10, 11]
    assert len(together[-1]["forecast"]["q0.95"]["c"]) == 4


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        ([], "date,power\n", "the header lacks load"),
        ([], "hello\n", "no line could be read"),
        (["--level", 90], "", "level must be"),
        (["--encoding", "nonesuch"], "", "unknown encoding"),
        (["absent.csv"], "", "absent.csv"),
    ],
)
def test_faults_end_the_command(cli, lstm, arguments, text, message):
    assert message in cli("stream", lstm.onnx, *arguments, input=text, code=1).stderr


def test_the_state_may_not_be_an_input(cli, lstm):
    assert "also an input" in cli("stream", lstm.onnx, lstm.csv, "--state", lstm.csv, code=1).stderr


def test_a_killed_stream_loses_at_most_the_reading_in_hand(cli, lstm, lines, tmp_path):
    expected, arguments = (
        parsed(cli("stream", lstm.onnx, input="".join(lines))),
        [lstm.onnx, "--state", tmp_path / "s"],
    )
    command = [sys.executable, "-m", "rollcast.cli", "stream", *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        process.stdin.write("".join(lines[:50]))
        process.stdin.flush()  # and left open: answers must come without waiting for the end
        answers = [process.stdout.readline() for _ in range(10)]
        process.kill()
        answers = [json.loads(line) for line in answers + process.stdout.readlines()]
    rest = [it for it in parsed(cli("stream", *arguments, input="".join(lines))) if it["status"] != "ignored"]
    assert answers == expected[: len(answers)]
    assert rest in (expected[len(answers) :], expected[len(answers) + 1 :])
