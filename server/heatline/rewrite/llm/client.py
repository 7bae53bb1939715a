"""Ask the endpoint, within one limit of time, and take the text from its answer."""

import asyncio
import concurrent.futures
import json
import ssl
import threading
import time
from collections.abc import Callable, Coroutine
from typing import Any

from heatline.errors import HeatlineError
from heatline.rewrite.interface import Supervisor
from heatline.rewrite.llm.endpoint import Endpoint
from heatline.rewrite.llm.failures import explain

TIMEOUT_S = 300
_CONNECT_TIMEOUT_S = 10
_RETRIES = 1
_POLL_S = 0.05


class NoAnswer(Exception):
    """The endpoint works, but the model gave nothing to check. The message says why."""


def ask(endpoint: Endpoint, messages: list[dict[str, str]], supervisor: Supervisor) -> str:
    """The model's text, never blank. Raises NoAnswer, Cancelled, or HeatlineError if the endpoint cannot answer."""
    endpoint.check()
    try:
        body = _supervised(lambda: _post(endpoint, messages), supervisor)
    except TimeoutError:
        raise HeatlineError(
            "model-timeout",
            f"{endpoint.host} did not answer within {TIMEOUT_S} s",
            "try again, or choose a faster model",
        ) from None
    return _text_in(body, endpoint)


async def _post(endpoint: Endpoint, messages: Any) -> str:
    # These take a second to import, and most runs ask no model.
    import httpx2
    import openai
    import socksio

    from heatline.rewrite.llm.route import NO_KEY, Route

    try:
        route = Route(endpoint)
    except OSError:
        raise HeatlineError(
            "bad-certificates", "the trusted certificates cannot be read", "check SSL_CERT_FILE and SSL_CERT_DIR"
        ) from None
    try:
        # The SDK learns neither the address nor the key, so they are in none of its logs and exceptions.
        async with openai.AsyncOpenAI(
            base_url="http://endpoint.invalid",
            api_key=NO_KEY,
            timeout=httpx2.Timeout(None, connect=_CONNECT_TIMEOUT_S),
            max_retries=_RETRIES,
            http_client=httpx2.AsyncClient(transport=route, follow_redirects=False),
        ) as client:
            response = await client.chat.completions.with_raw_response.create(model=endpoint.model, messages=messages)
            return response.text
    except openai.APIStatusError as error:
        reason = explain(error.status_code, error.response.text, endpoint)
    except (openai.APIConnectionError, httpx2.HTTPError, socksio.SOCKSError, OSError) as error:
        if _is_caused_by(error, ssl.SSLCertVerificationError):
            reason = f"the certificate of {endpoint.host} is not trusted", "check the address, or set SSL_CERT_FILE"
        elif route.proxy:
            reason = f"cannot reach {endpoint.host} through the proxy", "check the proxy, or add the host to NO_PROXY"
        elif _is_caused_by(error, httpx2.ConnectError, httpx2.ConnectTimeout):
            reason = f"cannot connect to {endpoint.host}", "check the endpoint's address, and that its server runs"
        else:
            reason = f"{endpoint.host} broke off its answer", "check the endpoint's address, and its server's log"
    except (ValueError, httpx2.InvalidURL):
        reason = f"the request to {endpoint.host} cannot be encoded", "check the address and the OPENAI_ variables"
    raise HeatlineError("model-unreachable", *reason)


def _is_caused_by(error: BaseException | None, *kinds: type[BaseException]) -> bool:
    return error is not None and (
        isinstance(error, kinds) or _is_caused_by(error.__cause__ or error.__context__, *kinds)
    )


def _text_in(body: str, endpoint: Endpoint) -> str:
    try:
        answer = json.loads(body)
    except (ValueError, RecursionError):
        answer = None
    match answer:
        # A gateway sends its status before the model has run, so an error can come with status 200.
        case {"error": error} | {"choices": [{"error": error}, *_]} if error:
            code = error.get("code") if isinstance(error, dict) else None
            status = code if isinstance(code, int) and 400 <= code < 600 else 200
            raise HeatlineError("model-refused", *explain(status, json.dumps(error), endpoint))
        case {"choices": [{"finish_reason": "length" | "model_length"}, *_]}:
            raise NoAnswer("the answer was cut off at the model's limit of length")
        case {"choices": [{"finish_reason": "content_filter"}, *_]}:
            raise NoAnswer("the endpoint's content filter withheld the answer")
        case {"choices": [{"message": dict(message)}, *_]}:
            content = message.get("content")
            parts = content if isinstance(content, list) else [content]
            if (text := "".join(map(_text_of, parts))).strip():
                return text
            if any(isinstance(part, dict) and part.get("refusal") for part in (message, *parts)):
                raise NoAnswer("the model declined to answer")
            raise NoAnswer("the answer is empty")
        case {"choices": []}:
            raise NoAnswer("the answer is empty")
    raise HeatlineError(
        "bad-endpoint", f"{endpoint.host} did not answer in OpenAI's protocol", "check the path, which is often /v1"
    )


def _text_of(part: object) -> str:
    """Parts of other types hold reasoning, images or references."""
    match part:
        case str(text) | {"type": "text", "text": str(text)}:
            return text
    return ""


def _supervised(request: Callable[[], Coroutine[None, None, str]], supervisor: Supervisor) -> str:
    """Raises TimeoutError or Cancelled, and then closes the connection, so that the model stops generating.

    A socket's time-out starts anew with each byte, so the time is kept here. The request has a thread of its own,
    because looking up a name cannot be interrupted.
    """
    answer: concurrent.futures.Future[str] = concurrent.futures.Future()
    abandoned = threading.Event()

    async def work() -> None:
        task = asyncio.create_task(request())
        while not task.done() and not abandoned.is_set():
            await asyncio.wait([task], timeout=_POLL_S)
        # On return, asyncio.run cancels a task that is still running.
        if task.done():
            try:
                answer.set_result(task.result())
            except Exception as error:
                answer.set_exception(error)

    supervisor.check()
    deadline = time.monotonic() + TIMEOUT_S
    threading.Thread(target=lambda: asyncio.run(work()), daemon=True).start()
    try:
        while not concurrent.futures.wait([answer], _POLL_S).done:
            supervisor.check()
            if time.monotonic() > deadline:
                raise TimeoutError
    finally:
        abandoned.set()
    return answer.result()
