//! Telling a page's main content from the navigation, banners, footers and sidebars around it.
//!
//! Reader modes keep what looks like an article, and so drop prices, indexes and tables. This does
//! the opposite: it removes only what the markup identifies as something else.

use std::collections::HashMap;

use dom_query::{Matcher, NodeId, NodeRef};

const MAIN: &str = "main, [role=main]";
/// Elements within which a header, a footer or an aside belongs to the content.
const SECTIONS: &str = "main, [role=main], article, section, blockquote, figure, li, table";
const NAVIGATION: &str = "nav, [role=navigation], [role=search], .skip-link, a.headerlink, \
    :is(div, aside, section):is(.cookie-banner, #cookie-banner, .cookie-consent, #cookie-consent, \
    .cookie-notice, #cookie-notice, #onetrust-consent-sdk, #CybotCookiebotDialog)";
const SURROUNDINGS: &str = "header, footer, aside, [role=banner], [role=contentinfo], [role=complementary], \
    div:is(.footer, #footer, .site-footer, .site-header, .sidebar, #sidebar)";
/// Names that suggest navigation, but that a restaurant's menu or an article's header can have too.
const NAVIGATION_IF_LINKS: &str = "aside, :is(div, ul, ol):is(.nav, #nav, .navbar, #navbar, .navigation, \
    #navigation, .menu, #menu, .breadcrumb, .breadcrumbs, .header, #header, .sidebar, #sidebar)";
/// Signs of content, for which a header or a sidebar is kept.
const VALUABLE: &str = "pre, th, [itemprop=price], [class*=price i]";
const FOOTERS: &str = "footer, [role=contentinfo], .footer, #footer, .site-footer";

/// What an element contains. Text is counted in characters, without white space.
#[derive(Clone, Copy, Default)]
struct Contents {
    text: usize,
    link_text: usize,
    heading_text: usize,
    main_text: usize,
    has_title: bool,
    has_valuable: bool,
}

/// Removes what surrounds the main content, and returns the number of characters that this removed.
pub fn keep_main(body: &NodeRef) -> usize {
    let contents = measure(body);
    let page = contents[&body.id];
    let text_of = |nodes: &[NodeRef]| nodes.iter().map(|node| contents[&node.id].text).sum::<usize>();
    let (mut removed, in_main) = find_surroundings(body, &contents);

    // An index is mostly navigation, which is in its main element or else follows its title.
    let mut listings = in_main;
    let mut content_text = page.main_text;
    if page.main_text == 0 {
        let footers = matcher(FOOTERS);
        let title = body.descendants_it().find(|node| node.has_name("h1")).unwrap_or(*body);
        // Ids rise in the order of the source.
        listings.extend(removed.extract_if(.., |node| node.id > title.id && !node.is_match(&footers)));
        content_text = page.text - text_of(&removed);
    }
    let listed_links: usize = listings.iter().map(|node| contents[&node.id].link_text).sum();
    if listed_links * 3 < content_text * 2 {
        removed.append(&mut listings);
    }

    let removed_text = text_of(&removed);
    let headings: usize = removed.iter().map(|node| contents[&node.id].heading_text).sum();
    if page.text - removed_text <= page.heading_text.saturating_sub(headings) {
        // Nothing but headings would remain.
        return 0;
    }
    removed.iter().for_each(NodeRef::remove_from_parent);
    removed_text
}

/// Returns the elements that do not look like content: those outside the main element, and those in it.
fn find_surroundings<'a>(
    body: &NodeRef<'a>,
    contents: &HashMap<NodeId, Contents>,
) -> (Vec<NodeRef<'a>>, Vec<NodeRef<'a>>) {
    let [main, sections, navigation, surroundings, navigation_if_links] =
        [MAIN, SECTIONS, NAVIGATION, SURROUNDINGS, NAVIGATION_IF_LINKS].map(matcher);
    let page = contents[&body.id];
    // Some pages put only a heading or a placeholder in their main element.
    let trusts_main = page.main_text > 0 && page.main_text * 3 >= page.text - page.link_text;
    let main_has_title =
        body.descendants_it().any(|node| node.is_match(&main) && contents[&node.id].has_title);

    let (mut found, mut found_in_main) = (Vec::new(), Vec::new());
    let mut parents = vec![(*body, false, false)];
    while let Some((parent, in_main, in_section)) = parents.pop() {
        for element in parent.element_children() {
            let own = contents[&element.id];
            let is_content =
                (own.has_title && (in_main || !main_has_title)) || (!in_main && own.main_text > 0);
            let is_outside = (trusts_main && !in_main) || (!in_section && element.is_match(&surroundings));
            let is_links = own.link_text * 3 > own.text * 2 && element.is_match(&navigation_if_links);
            if !is_content
                && (element.is_match(&navigation) || (!own.has_valuable && (is_outside || is_links)))
            {
                if in_main { &mut found_in_main } else { &mut found }.push(element);
            } else if is_content || !is_outside {
                let in_main = in_main || element.is_match(&main);
                parents.push((element, in_main, in_section || element.is_match(&sections)));
            } else {
                // It stays for something valuable, which needs the text around it.
                found.extend(
                    element.element_children().into_iter().filter(|child| child.is_match(&navigation)),
                );
            }
        }
    }
    (found, found_in_main)
}

/// Returns the contents of `body` and of each element in it.
fn measure(body: &NodeRef) -> HashMap<NodeId, Contents> {
    let [main, headings, valuable] = [MAIN, "h1, h2, h3, h4, h5, h6", VALUABLE].map(matcher);
    let mut contents = HashMap::from([(body.id, Contents::default())]);
    // In reverse, every node comes after all that it contains.
    for node in body.descendants().iter().rev() {
        let mut own = Contents::default();
        if node.is_text() {
            own.text = node.text().chars().filter(|c| !c.is_whitespace()).count();
        } else if node.is_element() {
            let entry = contents.entry(node.id).or_default();
            if node.has_name("a") && node.has_attr("href") {
                entry.link_text = entry.text;
            } else if node.is_match(&main) {
                entry.main_text = entry.text;
            } else if node.is_match(&headings) {
                entry.heading_text = entry.text;
            }
            entry.has_title |= node.has_name("h1");
            entry.has_valuable |= node.is_match(&valuable);
            own = *entry;
        }
        let parent = contents.entry(node.parent().unwrap_or(*body).id).or_default();
        parent.text += own.text;
        parent.link_text += own.link_text;
        parent.heading_text += own.heading_text;
        parent.main_text += own.main_text;
        parent.has_title |= own.has_title;
        parent.has_valuable |= own.has_valuable;
    }
    contents
}

fn matcher(selectors: &str) -> Matcher {
    Matcher::new(selectors).expect("the selectors are constants")
}
