//! Converting a page's main content to Markdown, without its navigation, scripts and hidden elements.

use htmd::element_handler::{HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{BulletListMarker, Options};
use htmd::{Element, HtmlToMarkdown};
use toolcrib_sdk::Result;

use crate::link;

/// Elements that are always left out.
const SKIPPED_TAGS: [&str; 11] =
    ["head", "script", "style", "template", "noscript", "svg", "iframe", "nav", "footer", "dialog", "select"];
/// Elements that are left out if [`is_hidden`] is true of them.
const HIDEABLE_TAGS: [&str; 6] = ["div", "span", "section", "aside", "p", "ul"];

/// Converts the page's `<main>` element, or the whole page if that is missing or empty. Links keep
/// their URLs only if there is a `link_base` to resolve them against.
///
/// # Errors
/// Fails if htmd cannot parse or convert the page.
pub fn to_markdown(html: &str, link_base: Option<&str>) -> Result<String> {
    let tree = HtmlToMarkdown::new().html_to_tree(html)?;
    let root = tree.root();
    let first = |tag| root.find(|node| node.tag_name() == Some(tag));

    let declared_base = first("base").and_then(|base| Some(base.attr("href")?.to_string()));
    let base = link_base.map(|page| declared_base.map_or(page.to_owned(), |base| link::resolve(page, &base)));
    let converter = converter(base);
    let main = root
        .find(|node| node.tag_name() == Some("main") || node.attr("role").is_some_and(|role| role == "main"));
    let mut markdown = main.map(|main| converter.convert(main)).transpose()?.unwrap_or_default();
    if markdown.trim().is_empty() {
        markdown = converter.convert(&tree)?;
    }

    let title = first("head").and_then(|head| head.find(|node| node.tag_name() == Some("title")));
    let title = title.and_then(|title| Some(one_line(&title.first_child()?.text()?))).unwrap_or_default();
    let markdown = remove_escapes(markdown.trim());
    let needs_title = !title.is_empty() && !markdown.is_empty() && !markdown.starts_with("# ");
    Ok(if needs_title { format!("# {title}\n\n{markdown}") } else { markdown })
}

/// Removes Markdown's backslash escapes. The text is read by a model and never rendered, so the model
/// would quote `AT\&T` with its backslash. Backslashes in code stay, because they are not escapes, and
/// so does `\|`, which tables need.
fn remove_escapes(markdown: &str) -> String {
    let mut plain = String::with_capacity(markdown.len());
    let mut rest = markdown;
    while let Some(index) = rest.find(['\\', '`']) {
        plain.push_str(&rest[..index]);
        rest = &rest[index..];
        let kept = match rest.as_bytes() {
            [b'\\', next, ..] if next.is_ascii_punctuation() && *next != b'|' => 1..2,
            [b'\\', ..] => 0..1,
            _ => {
                // Code is kept whole, up to the closing run of backticks.
                let backticks = rest.len() - rest.trim_start_matches('`').len();
                0..rest[backticks..]
                    .find(&rest[..backticks])
                    .map_or(backticks, |code_length| code_length + 2 * backticks)
            }
        };
        plain.push_str(&rest[kept.clone()]);
        rest = &rest[kept.end..];
    }
    plain + rest
}

fn converter(link_base: Option<String>) -> HtmlToMarkdown {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(SKIPPED_TAGS.to_vec())
        .add_handler(HIDEABLE_TAGS.to_vec(), |handlers: &dyn Handlers, element: &Element| {
            if is_hidden(element.node) { None } else { handlers.fallback(element) }
        })
        .add_handler(vec!["img"], |_: &dyn Handlers, element: &Element| {
            let description = one_line(&element.node.attr("alt")?);
            (!description.is_empty()).then(|| format!("(image: {description})").into())
        })
        .add_handler(vec!["a"], move |handlers: &dyn Handlers, element: &Element| {
            Some(convert_link(handlers, element, link_base.as_deref()))
        })
        .build()
}

/// Converts an `<a>` element to a Markdown link, or to its text alone if the URL is unwanted or useless.
fn convert_link(handlers: &dyn Handlers, element: &Element, base: Option<&str>) -> HandlerResult {
    let text = handlers.walk_children_content(element.node, element.context);
    let href = element.node.attr("href");
    let href = href
        .as_deref()
        .map(str::trim)
        .filter(|href| !href.starts_with('#') && !href.starts_with("javascript:"));
    match (base, href) {
        (Some(base), Some(href)) if !text.trim().is_empty() => {
            let leading_space = &text[..text.len() - text.trim_start().len()];
            let trailing_space = &text[text.trim_end().len()..];
            let url = link::resolve(base, href).replace(' ', "%20");
            format!("{leading_space}[{}]({url}){trailing_space}", one_line(&text)).into()
        }
        _ => text.into(),
    }
}

/// Returns whether the element is invisible, or is navigation.
fn is_hidden(node: &Node) -> bool {
    node.attr("hidden").is_some_and(|how| how != "until-found")
        || node.attr("role").is_some_and(|role| role == "navigation")
        || node.attr("style").is_some_and(|style| style.replace(' ', "").contains("display:none"))
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_main_content_and_the_title_are_kept() {
        let page = "<title> Tea &amp;\n cake</title><style>p{}</style><div>Cookies?</div>\
            <main><nav>Menu</nav><p>Green <b>tea</b><script>x()</script><span hidden>!</span>\
            <div style='display: none'>Unseen</div><ul><li>Hot<li><img alt=Cup src='data:,'></ul></main>";
        assert_eq!(
            to_markdown(page, None).unwrap(),
            "# Tea & cake\n\nGreen **tea**\n\n- Hot\n- (image: Cup)"
        );
    }

    #[test]
    fn an_empty_main_element_falls_back_to_the_page() {
        assert_eq!(to_markdown("<main></main><p>Tea<footer>Legal</footer>", None).unwrap(), "Tea");
    }

    #[test]
    fn links_keep_their_addresses_only_on_request() {
        let page = "<base href=/docs/><p>See<a href='a b'> this </a>or <a href=#top>that</a>.";
        assert_eq!(to_markdown(page, None).unwrap(), "See this or that.");
        let linked = to_markdown(page, Some("https://example.com/x")).unwrap();
        assert_eq!(linked, "See [this](https://example.com/docs/a%20b) or that.");
    }

    #[test]
    fn code_and_tables_keep_their_shape() {
        let page = "<pre><code>a\n  b</code></pre><table><tr><th>x<th>y<tr><td>1<td>2</table>";
        let markdown = to_markdown(page, None).unwrap();
        assert!(markdown.contains("```\na\n  b\n```") && markdown.contains("| 1 | 2 |"), "{markdown}");
    }
}
