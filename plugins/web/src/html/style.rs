//! What an element's own attributes say about how it is shown. Style sheets are not read.

use dom_query::NodeRef;

/// Returns the value, in lower case, that the `style` attribute gives last to one of `properties`.
pub fn declared(element: &NodeRef, properties: &[&str]) -> Option<String> {
    let style = element.attr("style")?.to_ascii_lowercase();
    let mut declarations = style.rsplit(';').filter_map(|declaration| declaration.split_once(':'));
    let (_, value) = declarations.find(|(property, _)| properties.contains(&property.trim()))?;
    Some(value.split('!').next()?.trim().to_owned())
}

/// Removes everything that a browser would not show.
pub fn remove_unseen(body: &NodeRef) {
    for element in body.descendants_it().filter(NodeRef::is_element).collect::<Vec<_>>() {
        if is_undisplayed(&element) {
            element.remove_from_parent();
        } else if declared(&element, &["visibility"]).is_some_and(|how| how == "hidden") {
            // It still takes up its place, which matters in a table.
            element.remove_children();
            element.remove_attrs(&["alt", "aria-label", "value"]);
        }
    }
}

fn is_undisplayed(element: &NodeRef) -> bool {
    let is_never_shown = match &*element.node_name().unwrap_or_default() {
        "script" | "style" | "template" | "iframe" | "noembed" | "datalist" | "rp" | "desc" => true,
        "annotation" | "annotation-xml" | "defs" | "symbol" | "noframes" => true,
        // An SVG's title is its description.
        "title" => !element.parent().is_some_and(|parent| parent.has_name("svg")),
        "dialog" => !element.has_attr("open"),
        _ => false,
    };
    // React streams a page's content in hidden elements with such ids, and a script then reveals them.
    let is_streamed = || element.id_attr().is_some_and(|id| id.starts_with("S:"));
    is_never_shown
        || match declared(element, &["display"]) {
            Some(display) => display == "none",
            None => element.attr("hidden").is_some_and(|how| &*how != "until-found") && !is_streamed(),
        }
}
