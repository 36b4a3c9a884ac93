// `word_count` on bare bindings: the baseline that the SDK is measured against.

const schema = '{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}';

export const toolset = {
  definitions: () => [{ name: "word_count", description: "Counts the words in a text.", schema }],

  /**
   * @param {string} _name
   * @param {string} args
   */
  execute(_name, args) {
    const { text } = JSON.parse(args);
    return { data: JSON.stringify({ words: text.match(/\S+/g)?.length ?? 0 }), attachments: [] };
  },
};
