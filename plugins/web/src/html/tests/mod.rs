mod content;
mod markup;

fn convert(html: &str) -> String {
    super::to_markdown(html, None, false).content
}

#[track_caller]
fn assert_converts(cases: &[(&str, &str)]) {
    let wrong = cases.iter().map(|(html, expected)| (html, expected, convert(html)));
    let wrong: Vec<_> = wrong.filter(|(_, expected, actual)| actual != *expected).collect();
    assert!(wrong.is_empty(), "each is the page, the expected text and the actual one: {wrong:#?}");
}
