import sanitizeHtml from "sanitize-html";
import { tool } from "toolcrib";

const PAGE = `<h2 onclick="go()">Caf&eacute;</h2><script>go()</script>
<p style="color: #f00; position: fixed">See <a href="javascript:go()">this</a> and <a href="https://example.com/?a=1&b=2">that
<iframe src="https://video.example/1"></iframe><iframe src="https://other.example/2"></iframe>`;

export const run = tool({ description: "Filters tags, styles, links and frames." }, () => {
  const clean = sanitizeHtml(PAGE, {
    allowedTags: [...sanitizeHtml.defaults.allowedTags, "iframe"],
    allowedAttributes: { a: ["href", "rel"], p: ["style"], iframe: ["src"] },
    allowedStyles: { p: { color: [/^#[0-9a-f]+$/] } },
    allowedIframeHostnames: ["video.example"],
    transformTags: { a: sanitizeHtml.simpleTransform("a", { rel: "nofollow" }) },
  });
  return { clean, text: sanitizeHtml(PAGE, { allowedTags: [] }) };
});
