"""`word_count` on componentize-py's bindings alone: the baseline that the SDK is measured against."""

import json

from wit_world import exports
from wit_world.exports.toolset import Definition, Output

SCHEMA = json.dumps(
    {
        "type": "object",
        "properties": {"text": {"type": "string"}},
        "required": ["text"],
        "additionalProperties": False,
    }
)


class Toolset(exports.Toolset):
    def definitions(self) -> list[Definition]:
        return [Definition("word_count", "Counts the words in a text.", SCHEMA, None)]

    def execute(self, name: str, arguments: str) -> Output:
        words = len(json.loads(arguments)["text"].split())
        return Output(None, json.dumps({"words": words}), [], None)
