import { XMLBuilder, XMLParser, XMLValidator } from "fast-xml-parser";
import { tool } from "toolcrib";

const FEED = `<?xml version="1.0" encoding="UTF-8"?>
<rss xmlns:dc="http://purl.org/dc/elements/1.1/" version="2.0"><channel><title>Caf&#233; &amp; tea</title>
<item id="1"><dc:creator>Zoë</dc:creator><price>012.50</price><body><![CDATA[<b>bold</b>]]></body></item>
<!-- second --><item id="2" draft="true"><price>1e3</price><body/></item></channel></rss>`;

export const run = tool({ description: "Parses, rebuilds and validates a feed." }, () => {
  const feed = new XMLParser({ ignoreAttributes: false, parseAttributeValue: true, removeNSPrefix: true }).parse(FEED);
  return {
    feed,
    rebuilt: new XMLBuilder({ ignoreAttributes: false, format: true }).build(feed),
    failure: XMLValidator.validate("<a>\n<b></a>"),
  };
});
