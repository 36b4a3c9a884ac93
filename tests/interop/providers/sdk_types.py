"""Checks JSON against the types of the providers' SDKs.

Standard input contains a list of {"provider", "part", "value"}. Standard output gets a list of the
same length: null where the value is valid, and otherwise the reason.
"""

import json
import sys
import warnings
from collections.abc import Iterator

import anthropic.types as anthropic
import google.genai.types as gemini
import openai.types.chat as chat
import openai.types.responses as responses
from openai.types.responses.response_input_param import FunctionCallOutput
from pydantic import BaseModel, TypeAdapter

TYPES = {
    "Chat": (
        list[chat.ChatCompletionFunctionToolParam],
        chat.ChatCompletion,
        list[chat.ChatCompletionToolMessageParam],
    ),
    "Responses": (list[responses.FunctionToolParam], responses.Response, list[FunctionCallOutput]),
    "Claude": (list[anthropic.ToolParam], anthropic.Message, anthropic.MessageParam),
    "Google": (list[gemini.Tool], gemini.GenerateContentResponse, gemini.Content),
    "Live": (list[gemini.Tool], gemini.LiveServerMessage, gemini.LiveClientMessage),
}
ADAPTERS = {
    (provider, part): TypeAdapter(kind)
    for provider, kinds in TYPES.items()
    for part, kind in zip(["tools", "reply", "results"], kinds, strict=True)
}


def compare(sent, checked):
    """Finishes what pydantic leaves undone: it checks an Iterable lazily, and drops unknown keys."""
    # A string counts as an Iterable too, but every union here that has one also allows a string.
    if isinstance(checked, BaseModel) or isinstance(sent, str):
        return
    if isinstance(checked, dict):
        for key in sent:
            if key not in checked:
                raise ValueError(f"unknown key {key}")
            compare(sent[key], checked[key])
    elif isinstance(checked, (list, Iterator)):
        for one, other in zip(sent, checked, strict=True):
            compare(one, other)


def fault(provider, part, value):
    try:
        with warnings.catch_warnings():
            # Gemini's enums only warn of an unknown member.
            warnings.simplefilter("error", UserWarning)
            compare(value, ADAPTERS[provider.removesuffix("Strict"), part].validate_json(json.dumps(value)))
    except (ValueError, UserWarning) as error:
        return str(error)[:2000]
    return None


json.dump([fault(**case) for case in json.load(sys.stdin)], sys.stdout)
