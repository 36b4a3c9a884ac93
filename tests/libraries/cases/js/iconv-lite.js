import iconv from "iconv-lite";
import { tool } from "toolcrib";

const TEXTS = {
  win1251: "Привет, мир",
  shift_jis: "今日は天気が良い",
  gb18030: "你好，世界 €𠀀",
  "iso-8859-2": "Zażółć gęślą 東",
  "utf-16be": "Zürich 🚀",
};

export const run = tool({ description: "Encodes and decodes five legacy and wide encodings." }, () => {
  return Object.entries(TEXTS).map(([encoding, text]) => {
    const bytes = iconv.encode(text, encoding);
    return [encoding, bytes.toString("hex"), iconv.decode(bytes, encoding)];
  });
});
