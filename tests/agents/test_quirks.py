"""Odd replies and failed requests, through the real SDKs."""

import threading

import pytest

from silo_core import ModelOptions, ProviderError, SiloError
from silo_core.agents.model import Model, _retry_delay
from silo_core.authoring.agents import ToolResult
from silo_core.project.models import ModelAgent
from tests.agents.provider import KEY, failure, raw, turn

both = pytest.mark.parametrize("name", ["openai", "anthropic"])


def start(name, **options):
    model = Model(ModelAgent(name, "m", ModelOptions(**options)))
    chat = model.start_chat(" \n")
    chat.add_user("Hello.")
    return model, chat


def ask(name, **options):
    model, chat = start(name, **options)
    return model.ask(chat)


def reply(name, stop, content=None, calls=()):
    """A 200 with `calls` of (id, tool, arguments). For Anthropic, `content` is a list of blocks."""
    if name == "openai":
        made = [{"id": id_, "function": {"name": tool, "arguments": given}} for id_, tool, given in calls]
        return raw({"choices": [{"finish_reason": stop, "message": {"content": content, "tool_calls": made}}]})
    made = [{"type": "tool_use", "id": id_, "name": tool, "input": given} for id_, tool, given in calls]
    return raw({"stop_reason": stop, "content": [*(content or ()), *made]})


OVERFLOW, OUTPUT, PROVIDER = "context_exceeded", "model_output_rejected", "provider_error"
ERRORS = [
    (400, "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).", OVERFLOW),
    (400, "This model's maximum prompt length is 131072 but the request contains 140000 tokens.", OVERFLOW),
    (400, "Input is too long for requested model.", OVERFLOW),
    (400, "input length and `max_tokens` exceed context limit: 198000 + 4096 > 200000", OVERFLOW),
    (400, "'max_tokens' or 'max_completion_tokens' is too large: 900. The maximum context length is 8192", OVERFLOW),
    (422, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096.", OVERFLOW),
    (400, "Input prompt (2664 tokens) is too long and exceeds limit of 2048", OVERFLOW),
    (413, "Request Entity Too Large", OVERFLOW),
    (400, "Failed to call a function. See 'failed_generation': <function=raise_credit_quota>", OUTPUT),
    (500, "error parsing tool call: invalid character ']' after object key:value pair", OUTPUT),
    (400, "Assistant tool call function.arguments must be valid JSON.", OUTPUT),
    (400, "Invalid 'messages[2].tool_calls[0].function.name': string does not match pattern.", OUTPUT),
    (400, "Output blocked by content filtering policy", OUTPUT),
    (400, "Invalid 'tools[0].function.name': string does not match pattern.", PROVIDER),
    (413, "Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 7100", PROVIDER),
    (400, "Too many tokens, please wait before trying again.", PROVIDER),
    (429, "Too many tokens. Reduce the length of the messages.", PROVIDER),
    (400, "Your credit balance is too low to access the API.", PROVIDER),
    (400, "`max_tokens` must be less than or equal to `8192`, which is less than the `context_window`", PROVIDER),
    (400, "max_tokens: 100000 > 8192, which is the maximum allowed number of output tokens", PROVIDER),
    (500, "context deadline exceeded", PROVIDER),
    (400, f"Something new about {KEY}.", PROVIDER),
]


@both
def test_the_right_party_is_blamed_whether_the_error_is_a_status_or_inside_a_200(provider, name):
    model, chat = start(name, max_retries=0)
    for status, message, expected in ERRORS:
        for response in failure(status, message), raw({"error": {"code": status, "message": message}}):
            provider.script(response)
            with pytest.raises((SiloError, ProviderError)) as caught:
                model.ask(chat)
            assert getattr(caught.value, "code", PROVIDER) == expected, response
            assert KEY not in str(caught.value)


@both
def test_an_outage_inside_a_200_is_retried_and_leaves_nothing_in_the_conversation(provider, name):
    half = "Let me lo" if name == "openai" else [{"type": "text", "text": "Let me lo"}]
    outages = [raw({"error": {"message": "Upstream failed."}}), raw({"choices": []}), raw(b"<html>"), raw(None)]
    outages += [reply(name, stop, half) for stop in ("error", "insufficient_system_resource", "abort")]
    outages += [reply(name, None), raw({"choices": [{"finish_reason": "stop", "error": {"code": 502}}]})]
    provider.script(*outages, turn("Done."))
    assert ask(name, max_retries=len(outages)).text == "Done."
    assert all(request["messages"] == [{"role": "user", "content": "Hello."}] for request in provider.requests)
    assert "system" not in provider.requests[0]


@both
def test_all_outages_share_the_retries_and_a_wrong_key_gets_none(provider, name):
    provider.script(failure(503), reply(name, "error"), failure(503), failure(503), raw({"error": {"code": 401}}))
    for requests in (4, 5):
        with pytest.raises(ProviderError):
            ask(name, max_retries=3)
        assert len(provider.requests) == requests


@both
def test_a_timeout_that_would_expire_between_retries_is_an_outage(desk, provider, name):
    provider.answer = lambda body: failure(429) | {"headers": {"retry-after": 100}}
    run = desk.env.run("TASK-001", f"{name}:m", timeout_ms=50_000)
    assert (run.termination_reason, len(provider.requests)) == ("provider_error", 1)
    assert "no time to retry" in run.recording.end.problem.message


def test_a_retry_that_hangs_ends_with_the_time_left(provider):
    released = threading.Event()
    provider.answer = lambda body: failure(503) if len(provider.requests) == 1 else released.wait() and turn("Late.")
    model, chat = start("openai")
    try:
        with pytest.raises(ProviderError, match="no time to retry"):
            model.ask(chat, 0.5)
    finally:
        released.set()


def test_the_wait_that_a_server_asks_for_is_kept():
    asked = [{"retry-after-ms": "1500"}, {"retry-after": "2.5"}, {"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"}]
    assert [_retry_delay(headers, 0) for headers in asked] == [1.5, 2.5, 120]
    assert all(0 < _retry_delay({"retry-after": odd}, 0) <= 0.5 for odd in ("soon", "nan", "-1"))


@both
def test_a_stored_base_url_gets_its_key_back(provider, name):
    model, _ = start(name, base_url=f"{provider.url(name)}/[API key]")
    assert KEY in str(model._client.base_url)


def test_a_malformed_call_reported_as_a_stop_reason_counts_against_the_model(desk, provider):
    provider.script(raw({"choices": [{"finish_reason": "error", "native_finish_reason": "MALFORMED_FUNCTION_CALL"}]}))
    run = desk.env.run("TASK-001", "openai:m")
    assert (run.termination_reason, run.recording.end.problem.code) == ("agent_error", OUTPUT)


@both
def test_unfinished_calls_get_arguments_that_no_tool_accepts(provider, name):
    model, chat = start(name)
    calls = [("a", "list_agents", {}), ("b", "list_tickets", "" if name == "openai" else {})]
    for stops, expected in (
        (("tool_use", "a_new_word"), [{}, {}]),
        (("length", "max_tokens", "model_context_window_exceeded"), [{}, "{"]),
        (("refusal", "content_filter", "BLOCKLIST", "SPII", "schema_enforcement_failed"), ["{", "{"]),
    ):
        for stop in stops:
            provider.script(reply(name, stop, calls=calls))
            assert [one.arguments for one in model.ask(chat).requests] == expected, stop


@both
def test_a_reply_with_no_words_is_not_sent_back_blank(provider, name):
    model, chat = start(name)
    provider.answer = lambda body: turn()
    for _ in range(2):
        assert model.ask(chat).text == ""
        chat.add_user("Hello?")
    content = provider.requests[1]["messages"][1]["content"]
    assert (content if name == "openai" else content[-1]["text"]) == "(no words)"


def test_thinking_whose_opening_tag_was_in_the_prompt_is_not_the_answer(provider):
    provider.script(turn("Maybe 2.\n</think>\n\n1"), turn("Write <think>a</think>."))
    assert [ask("openai").text for _ in range(2)] == ["1", "Write <think>a</think>."]


def test_thinking_is_sent_back_but_is_not_the_answer(provider):
    model, chat = start("openai")
    chunks = [{"type": "thinking", "thinking": [{"type": "text", "text": "2?"}]}, {"type": "text", "text": "1"}]
    for content, said in (chunks, "1"), ("<think>2?</think>\n1", "1"), ("<think>2", ""), ("a <think>", "a <think>"):
        provider.script(reply("openai", "stop", content))
        assert model.ask(chat).text == said
    assert provider.requests[1]["messages"][1]["content"] == chunks


@both
def test_what_is_sent_back_is_what_servers_accept(provider, name):
    calls = [("", "a.b", {}), (None, None, "[1"), ("x", "c", {}), ("x", "c", {"n": 1})]
    content = "\ud83d" if name == "openai" else [{"type": "text", "text": text} for text in ("\n\n", "\ud83d")]
    provider.answer = lambda body: reply(name, "tool_use", content, calls)
    model, chat = start(name)
    for _ in range(3):
        requests = model.ask(chat).requests
        assert [(one.tool, one.arguments) for one in requests] == [("a.b", {}), ("", "[1"), ("c", {}), ("c", {"n": 1})]
        chat.add_results([(one, ToolResult("ok", False)) for one in requests])
    messages = provider.requests[-1]["messages"][1:]
    if name == "openai":
        sent = [{"id": call["id"], **call["function"]} for one in messages for call in one.get("tool_calls", ())]
        answered = [one["tool_call_id"] for one in messages if one["role"] == "tool"]
        assert [call["arguments"] for call in sent[:4]] == ["{}", "{}", "{}", '{"n":1}']
    else:
        blocks = [block for one in messages for block in one["content"]]
        sent = [block for block in blocks if block["type"] == "tool_use"]
        answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        assert [block["text"] for block in blocks if block["type"] == "text"] == ["?", "?"]
        assert [call["input"] for call in sent[:4]] == [{}, {}, {}, {"n": 1}]
    assert [call["name"] for call in sent[:4]] == ["a_b", "unnamed", "c", "c"]
    assert answered == [call["id"] for call in sent]
    assert (len(set(answered)), all(answered), answered[2]) == (8, True, "x")


def test_the_limit_is_renamed_once_for_a_server_that_refuses_max_tokens(provider):
    refusal = failure(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
    provider.script(refusal, turn("One."), turn("Two."), refusal)
    model, chat = start("openai", max_tokens=50, max_retries=0)
    assert [model.ask(chat).text for _ in range(2)] == ["One.", "Two."]
    with pytest.raises(ProviderError):
        model.ask(chat)
    limits = [(one.get("max_tokens"), one.get("max_completion_tokens")) for one in provider.requests]
    assert limits == [(50, None), (None, 50), (None, 50), (None, 50)]
