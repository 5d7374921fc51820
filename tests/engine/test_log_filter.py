import pytest

from bonsai_desktop.engine.log_filter import LogFilter

NOW, LATER = "0.00.100.000", "0.00.200.000"
NEXT = f"{LATER} I slot      release: id  0 | task 3 | stop processing: n_tokens = 600"


def cleaned(*lines):
    log = LogFilter()
    log.serving = True
    return [kept for line in lines if (kept := log.clean(line)) is not None]


@pytest.mark.parametrize(
    "first",
    [
        "W common_chat_peg_parse: unparsed peg-native output: secret",
        'W srv    operator(): got exception: {"error": "secret"}',
        "E srv    send_error: task id = 3, error: secret",
        "W srv  not_yet_known: a new complaint: secret",
        "D slot process_toke: next token: secret",
        "E anthropic string not as expected: secret",
    ],
)
def test_a_quotation_is_left_out_to_its_end(first):
    pasted_logs = ["9.59.000.000 I secret", "0.00.000.001 I secret", "srv  x: secret"]
    kept = cleaned(f"{NOW} {first}", "secret", "", *pasted_logs, NEXT)
    assert "secret" not in str(kept) and kept[-1] == NEXT


def test_on_a_build_that_writes_no_time():
    lines = ["srv  log: Failed to parse input at pos 0: secret", "secret", "slot release: done"]
    assert cleaned(*lines) == ["srv  log: Failed to parse input […]", lines[-1]]


@pytest.mark.parametrize(
    "line",
    [
        f"{NOW} E ggml_cuda: allocating 9 MiB on device 0: cudaMalloc failed: out of memory",
        f"{NOW} E srv  update_slots: decode() failed: vk::Queue::submit: ErrorDeviceLost",
        f"{NOW} W srv          stop: cancel task, id_task = 4",
        "ggml.c:12: GGML_ASSERT(n > 0) failed",
    ],
)
def test_what_explains_a_fault_stays(line):
    assert cleaned(line) == [line]
