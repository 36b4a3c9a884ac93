import os

import openai

client = openai.OpenAI(base_url=os.environ["API_URL"] + "/v1", api_key=os.environ["API_KEY"])


async def run() -> dict:
    """A chat completion, an async streamed one and a refused key, with a client made at the top level."""
    question = {"model": "small", "messages": [{"role": "user", "content": "grüß the world"}]}
    completion = client.chat.completions.create(**question)
    async with openai.AsyncOpenAI(base_url=client.base_url, api_key=client.api_key) as streaming:
        stream = await streaming.chat.completions.create(**question, stream=True)
        pieces = [chunk.choices[0].delta.content async for chunk in stream]
    try:
        client.with_options(api_key="wrong").chat.completions.create(**question)
    except openai.AuthenticationError as error:
        refusal = [error.status_code, error.code]
    return {"completion": completion.to_dict(), "pieces": pieces, "refusal": refusal}
