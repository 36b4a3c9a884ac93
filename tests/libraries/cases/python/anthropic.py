import os

import anthropic


def run() -> dict:
    """A message, a streamed message and a refused key."""
    client = anthropic.Anthropic(base_url=os.environ["API_URL"], api_key=os.environ["API_KEY"])
    question = {
        "model": "small",
        "max_tokens": 64,
        "messages": [{"role": "user", "content": "grüß the world"}],
    }
    message = client.messages.create(**question)
    with client.messages.stream(**question) as stream:
        pieces = list(stream.text_stream)
        final = stream.get_final_message()
    try:
        client.with_options(api_key="wrong").messages.create(**question)
    except anthropic.AuthenticationError as error:
        refusal = [error.status_code, error.body]
    return {
        "message": message.to_dict(),
        "pieces": pieces,
        "final": final.content[0].text,
        "refusal": refusal,
    }
