use super::super::to_markdown;
use super::{assert_converts, convert};

fn links(count: usize) -> String {
    (0..count).map(|number| format!("<li><a href=/{number}>Chapter {number}</a>")).collect()
}

#[test]
fn what_surrounds_the_content_is_left_out() {
    assert_converts(&[
        (
            "<title> Tea &amp;\n cake</title><div>Cookies?</div><main><nav>Menu</nav><p>Green tea</main>",
            "# Tea & cake\n\nGreen tea",
        ),
        ("<header><h1>Shop</h1></header><main><h1>Tea</h1>Green</main>", "# Tea\n\nGreen"),
        (
            "<header>Shop</header><div id=cookie-banner>Accept</div><ul class=menu><li><a href=/>Home</a></ul>\
             <p>Green tea</p><aside>Advert</aside><div class=footer>Legal</div>",
            "Green tea",
        ),
        ("<main></main><p>Tea<footer>Legal</footer>", "Tea"),
        ("<main hidden>Old</main><div role=main>New</div>", "New"),
    ]);
}

#[test]
fn content_that_only_resembles_its_surroundings_stays() {
    assert_converts(&[
        ("<header><nav>Home</nav><h1>Tea</h1>Green</header><p>Hot", "# Tea\n\nGreen\n\nHot"),
        (
            "<article><header>By Ada</header>Tea<aside>Note</aside><footer>1. Source</footer></article>",
            "By Ada\n\nTea\n\nNote\n\n1. Source",
        ),
        ("<main>Green tea</main><aside>Now <b class=salePrice>€4</b></aside>", "Green tea\n\nNow **€4**"),
        ("<p>Lunch<ul class=menu><li>Soup</ul>", "Lunch\n\n- Soup"),
        ("<p>API<section id=navigation>Call go()</section>", "API\n\nCall go()"),
        ("<main>Tea</main><div>All of the real text</div>", "Tea\n\nAll of the real text"),
        ("<div class=sidebar><main>Tea</main></div><main>Cake</main>", "Tea\n\nCake"),
    ]);
}

#[test]
fn an_index_keeps_its_links() {
    let list = links(50);
    for page in [
        format!("<h1>Index</h1><nav>{list}</nav>"),
        format!("<h1>Index</h1><p>Choose one.<ul class=menu>{list}</ul>"),
        format!("<main><p>Choose one.<nav>{list}</nav></main>"),
        format!("<main><p>Choose one.<nav>{list}</nav><nav>{list}</nav><nav>{list}</nav></main>"),
    ] {
        assert!(convert(&page).contains("- Chapter 49"), "{page}");
    }
}

#[test]
fn a_short_page_under_a_large_menu_is_no_index() {
    assert_eq!(
        convert(&format!("<nav>{0}</nav><h1>Tea</h1>€4<footer>{0}</footer>", links(50))),
        "# Tea\n\n€4"
    );
}

#[test]
fn leaving_out_much_is_reported_and_can_be_undone() {
    let page = format!("<nav>{}</nav><main>Tea</main>", links(50));
    let main = to_markdown(&page, None, false);
    assert_eq!(main.content, "Tea");
    assert!(main.notes[0].contains("Left out 440 characters") && main.notes[0].contains("whole_page"));
    let whole = to_markdown(&page, None, true);
    assert!(whole.content.ends_with("- Chapter 49\n\nTea") && whole.notes.is_empty());
}
